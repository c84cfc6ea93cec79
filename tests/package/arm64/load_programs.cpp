// The first and only process of an arm64 guest. It loads each BPF object in each form that Saker
// gives it, and has the probes record one system call. It prints a line for each check.
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <initializer_list>

#include "bpf/control.h"
#include "bpf/enforce/control.h"
#include "bpf/network/settings.h"
#include "bpf/veth/settings.h"
// The skeletons need the shared types above.
#include "enforce.skel.h"
#include "network.skel.h"
#include "probes.skel.h"
#include "veth.skel.h"

namespace {

constexpr unsigned kRingBytes = 1U << 20;
constexpr int kDirectoryFd = 17;
constexpr int kOpenFlags = O_WRONLY | O_CREAT | O_EXCL;
constexpr unsigned kOpenMode = 0640;
constexpr const char* kFileName = "opened";

int failures = 0;
bool is_linux_6_1 = false;

bool check(bool holds, const char* what) {
  std::printf("%s: %s\n", holds ? "ok" : "FAILED", what);
  failures += holds ? 0 : 1;
  return holds;
}

// Saker sizes these maps by the policy or the host.
bool load(bpf_object_skeleton* skeleton) {
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, *skeleton->obj) {
    const bpf_map_type type = bpf_map__type(map);
    const bool is_storage = type == BPF_MAP_TYPE_TASK_STORAGE || type == BPF_MAP_TYPE_SK_STORAGE ||
                            type == BPF_MAP_TYPE_CGROUP_STORAGE;
    if (bpf_map__max_entries(map) == 0 && !is_storage) {
      bpf_map__set_max_entries(map, type == BPF_MAP_TYPE_RINGBUF ? kRingBytes : SLOTS_TRIED);
    }
  }
  return bpf_object__load_skeleton(skeleton) == 0;
}

probes* load_probes(bool watches_trees) {
  struct stat pid_namespace{};
  stat("/proc/self/ns/pid", &pid_namespace);
  probes* const skeleton = probes__open();
  skeleton->rodata->settings = {.ring_bytes = kRingBytes,
                                .pid_namespace = static_cast<__u32>(pid_namespace.st_ino),
                                .has_rdonly_cast = static_cast<__u8>(!is_linux_6_1),
                                .many_sessions = static_cast<__u8>(watches_trees),
                                .watches_trees = static_cast<__u8>(watches_trees)};
  bpf_program__set_autoload(skeleton->progs.on_cgroup_empty, watches_trees);
  bpf_program__set_autoload(skeleton->progs.adopt_task, watches_trees);
  if (is_linux_6_1) {
    bpf_program__set_attach_target(skeleton->progs.on_uring_submit, 0, "io_uring_submit_sqe");
  }
  return load(skeleton->skeleton) ? skeleton : nullptr;
}

// For a node, which has every program and branch that one session has.
bool load_enforcer(bool is_lsm) {
  enforce* const skeleton = enforce__open();
  skeleton->rodata->enforcer = {.instance = 1,
                                .scratch_slots = SLOTS_TRIED,
                                .is_lsm = static_cast<__u32>(is_lsm),
                                .is_for_node = 1};
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton->obj) {
    if (bpf_program__type(program) == BPF_PROG_TYPE_LSM) bpf_program__set_autoload(program, is_lsm);
  }
  bpf_program__set_autoload(skeleton->progs.after_exec, !is_lsm);
  const bool works = load(skeleton->skeleton) && enforce__attach(skeleton) == 0;
  enforce__destroy(skeleton);
  return works;
}

void load_network_programs() {
  const network_settings settings = {.port_bits_in_use = {~0U, ~0U}, .proxy_token = 1U << 31};
  network* const hooks = network__open();
  hooks->rodata->settings = settings;
  check(load(hooks->skeleton), "the network hooks load");
  veth* const filters = veth__open();
  filters->rodata->settings = settings;
  filters->rodata->fence = {{1, 1}};
  check(load(filters->skeleton), "the veth filters load");
}

int check_record(void* count, void* bytes, size_t /*room*/) {
  const auto* header = static_cast<const wire_header*>(bytes);
  if (header->type != WIRE_OPENAT) return 0;
  ++*static_cast<int*>(count);
  // The kernel has put the result where the first argument was.
  check(header->args[0] == kDirectoryFd, "openat's record has its directory");
  check(header->args[2] == kOpenFlags && header->args[3] == kOpenMode, "its flags and mode");
  check(header->result > STDERR_FILENO && header->result != kDirectoryFd, "its result");
  bool has_name = false;
  bool has_file = false;
  struct stat file{};
  fstatat(kDirectoryFd, kFileName, &file, 0);
  for (size_t offset = sizeof(wire_header); offset + sizeof(wire_section) <= header->size;) {
    const auto* section =
        reinterpret_cast<const wire_section*>(static_cast<const char*>(bytes) + offset);
    const void* const body = section + 1;
    if (section->kind == SECTION_TEXT) {
      has_name = std::strncmp(static_cast<const char*>(body), kFileName, section->size) == 0 &&
                 section->size >= std::strlen(kFileName);
    }
    if (section->kind == SECTION_FILE) {
      has_file = static_cast<const wire_file*>(body)->inode == file.st_ino;
    }
    offset += sizeof(wire_section) + (size_t{section->size} + 7) / 8 * 8;
  }
  check(has_name, "its path");
  check(has_file, "and the inode that it opened");
  return 0;
}

// The whole guest becomes a session, which a process joins when it execs.
void record_one_call(probes& skeleton) {
  skeleton.bss->plans[PLANS_NATIVE + SYS_openat] = {
      .type = WIRE_OPENAT,
      .action = PLAN_RECORD,
      .flags = PLAN_RETURNS_FD,
      .subject_register = REGISTER_NONE,
      .text_register = {1, REGISTER_NONE, REGISTER_NONE},
      .base_register = {0, REGISTER_NONE, REGISTER_NONE},
      .split_register = REGISTER_NONE};
  const __u32 slot = 0;
  const session_state session = {.key = SESSION_SLOT_MASK + 1};
  struct stat cgroup{};
  stat("/sys/fs/cgroup", &cgroup);
  bpf_map_update_elem(bpf_map__fd(skeleton.maps.sessions), &slot, &session, BPF_ANY);
  bpf_map_update_elem(bpf_map__fd(skeleton.maps.scopes), &cgroup.st_ino, &session.key, BPF_ANY);
  if (!check(probes__attach(&skeleton) == 0, "the probes attach")) return;

  dup2(open("/", O_PATH), kDirectoryFd);
  if (fork() == 0) _exit(execl("/init", "init", "--open", nullptr));
  wait(nullptr);
  int count = 0;
  ring_buffer* const ring =
      ring_buffer__new(bpf_map__fd(skeleton.maps.ring), check_record, &count, nullptr);
  check(ring != nullptr && ring_buffer__consume(ring) > 0 && count == 1, "one call is one record");
  probes__detach(&skeleton);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::strcmp(argv[1], "--open") == 0) {
    return syscall(SYS_openat, kDirectoryFd, kFileName, kOpenFlags, kOpenMode) < 0 ? 1 : 0;
  }
  if (getpid() != 1) {
    std::fputs("This runs only as the init of a guest\n", stderr);
    return 2;
  }
  for (const char* directory : {"/proc", "/sys"}) mkdir(directory, 0755);
  mount("proc", "/proc", "proc", 0, nullptr);
  mount("sysfs", "/sys", "sysfs", 0, nullptr);
  mount("cgroup2", "/sys/fs/cgroup", "cgroup2", 0, nullptr);
  utsname system{};
  uname(&system);
  std::printf("Linux %s on %s\n", system.release, system.machine);
  is_linux_6_1 = std::strncmp(system.release, "6.1.", 4) == 0;

  probes* const for_run = load_probes(false);
  if (check(for_run != nullptr, "the probes load for one session")) record_one_call(*for_run);
  check(load_probes(true) != nullptr, "the probes load for a tree of cgroups");
  check(load_enforcer(false), "`terminate` loads and attaches");
  // On arm64, 6.1 cannot attach to an LSM hook.
  if (!is_linux_6_1) check(load_enforcer(true), "the LSM programs load and attach");
  load_network_programs();
  std::printf("%d checks failed\n", failures);
  std::fflush(stdout);
  return reboot(RB_POWER_OFF);
}
