#include "sources/kernel/probes.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <charconv>
#include <system_error>

#include "sources/kernel/libbpf_log.h"
#include "sources/kernel/plans.h"
#include "sources/kernel/socket_notes.h"
// The skeleton needs the shared types above.
#include "probes.skel.h"

namespace saker {
namespace {

struct Program {
  const char* name;
  const char* sees;
};

constexpr std::array<Program, 9> kPrograms = {{
    {"on_syscall", "system calls: files, sockets, credentials and isolation"},
    {"on_new_task", "the creation of processes, and those that start outside the cgroup"},
    {"on_exec", "successful execs"},
    {"on_exit", "process exits"},
    {"on_cgroup_move", "moves to another cgroup"},
    {"on_uring_submit", "io_uring requests"},
    {"on_uring_complete", "the results of io_uring requests, and its accepts"},
    {"on_packet_out", "DNS, and datagrams sent through io_uring"},
    {"on_packet_in", "DNS answers, which give fd.domain"},
}};
using ProgramSet = std::bitset<kPrograms.size()>;

constexpr const char* kKernelRemedy = "Saker needs Linux 6.1 or later with BPF tracing and BTF";

// Room for every CPU to write flat out for the tens of milliseconds that a freeze can take.
size_t default_ring_bytes() {
  constexpr size_t kMebibyte = size_t{1} << 20;
  const auto cpus = static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN));
  return std::clamp(std::bit_ceil(4 * cpus), size_t{16}, size_t{256}) * kMebibyte;
}

Result<> check_options(const KernelSourceOptions& options) {
  constexpr size_t kMaxRingBytes = size_t{1} << 30;
  const auto page = static_cast<size_t>(getpagesize());
  if (options.ring_bytes != 0 &&
      (!std::has_single_bit(options.ring_bytes) || options.ring_bytes < page ||
       options.ring_bytes > kMaxRingBytes)) {
    return fail("a ring of {} bytes is not possible; give a power of two from {} to {}",
                options.ring_bytes, page, kMaxRingBytes);
  }
  if (options.max_sessions == 0 || options.max_sessions > SESSION_SLOT_MASK) {
    return fail("{} sessions are not possible; give 1 to {}", options.max_sessions,
                int{SESSION_SLOT_MASK});
  }
  return {};
}

Result<> configure(probes& skeleton, const KernelSourceOptions& options) {
  struct stat pid_namespace{};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) {
    return fail_system(errno, "cannot read /proc/self/ns/pid", "mount /proc");
  }
  const size_t ring_bytes = options.ring_bytes != 0 ? options.ring_bytes : default_ring_bytes();
  skeleton.rodata->settings = {.ring_bytes = ring_bytes,
                               .pid_namespace = static_cast<uint32_t>(pid_namespace.st_ino),
                               .has_rdonly_cast = kernel_version() >= std::pair(6, 2),
                               .many_sessions = options.max_sessions > 1};
  skeleton.bss->records_stream_data = options.stream_data;
  fill_plans(skeleton.bss->plans, options.named_types);
  bpf_map__set_max_entries(skeleton.maps.ring, static_cast<uint32_t>(ring_bytes));
  bpf_map__set_max_entries(skeleton.maps.sessions, options.max_sessions);
  bpf_map__set_max_entries(skeleton.maps.scopes, options.max_sessions);
  // Where this fails so does the load, which says why.
  (void)share_socket_notes(skeleton.maps.socket_notes);
  // The tracepoint's name before Linux 6.4. Where it is absent this changes nothing.
  bpf_program__set_attach_target(skeleton.progs.on_uring_submit, 0, "io_uring_submit_sqe");
  return {};
}

bpf_program* program_at(const probes& skeleton, size_t index) {
  return bpf_object__find_program_by_name(skeleton.obj, kPrograms[index].name);
}

Result<Skeleton> load_programs(const KernelSourceOptions& options, const ProgramSet& chosen) {
  const LibbpfLog log;
  Skeleton skeleton(probes__open());
  if (!skeleton) return fail_system(errno, "cannot open the probes", "rebuild Saker");
  SAKER_TRY(configure(*skeleton, options));
  for (size_t i = 0; i < kPrograms.size(); ++i) {
    bpf_program__set_autoload(program_at(*skeleton, i), chosen[i]);
  }
  if (options.before_load) options.before_load(skeleton->obj);
  if (const int status = probes__load(skeleton.get()); status != 0) {
    return Failure(Error{.message = log.reason(-status), .code = -status});
  }
  return skeleton;
}

BlindSpot blind_spot(const bpf_program* program, std::string_view verb, std::string_view reason) {
  const std::string_view name = bpf_program__name(program);
  const auto* row = std::ranges::find(kPrograms, name, &Program::name);
  return {row->sees, fmt::format("the probe {} did not {}: {}", name, verb, reason)};
}

bool is_loaded(const bpf_program* program) { return bpf_program__autoload(program); }

}  // namespace

std::pair<int, int> kernel_version() {
  utsname system{};
  uname(&system);
  const std::string_view release = system.release;
  std::pair<int, int> version;
  const char* const dot = std::from_chars(release.begin(), release.end(), version.first).ptr;
  if (dot != release.end()) std::from_chars(dot + 1, release.end(), version.second);
  return version;
}

void destroy_link(bpf_link* link) { bpf_link__destroy(link); }
void destroy_skeleton(probes* skeleton) { probes__destroy(skeleton); }

Result<std::unique_ptr<Probes>> Probes::load(const KernelSourceOptions& options) {
  SAKER_TRY(check_options(options));
  if (access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    return fail_system(errno, "cannot read the kernel's BTF at /sys/kernel/btf/vmlinux",
                       "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
  }
  std::unique_ptr<Probes> self(new Probes);
  SAKER_TRY(self->load_what_loads(options));
  SAKER_TRY(self->map_sessions(options.max_sessions));
  self->attach_tracepoints();
  if (self->links_.empty()) {
    return fail("no probe is running: {}; {}", self->blind_spots_.front().why, kKernelRemedy);
  }
  return self;
}

Probes::~Probes() {
  if (!sessions_.empty()) munmap(sessions_.data(), sessions_.size_bytes());
}

// libbpf loads all of an object or none, so after a failure each program is tried alone.
Result<> Probes::load_what_loads(const KernelSourceOptions& options) {
  Result<Skeleton> loaded = load_programs(options, ProgramSet().set());
  if (!loaded) {
    ProgramSet working;
    for (size_t i = 0; i < kPrograms.size(); ++i) {
      const Result<Skeleton> alone = load_programs(options, ProgramSet().set(i));
      working[i] = alone.has_value();
      if (alone) continue;
      blind_spots_.push_back(
          {kPrograms[i].sees,
           fmt::format("the probe {} did not load: {}", kPrograms[i].name, alone.error().message)});
    }
    if (working.any()) loaded = load_programs(options, working);
  }
  if (!loaded) {
    const bool is_forbidden = loaded.error().code == EPERM;
    return fail("cannot load the probes: {}; {}", loaded.error().message,
                is_forbidden ? "run as root, outside any sandbox that forbids BPF" : kKernelRemedy);
  }
  skeleton_ = std::move(*loaded);
  return {};
}

Result<> Probes::map_sessions(size_t count) {
  void* const memory = mmap(nullptr, count * sizeof(session_state), PROT_READ | PROT_WRITE,
                            MAP_SHARED, bpf_map__fd(skeleton_->maps.sessions), 0);
  if (memory == MAP_FAILED) return fail_system(errno, "cannot map the probes' session table");
  sessions_ = {static_cast<session_state*>(memory), count};
  return {};
}

void Probes::attach_tracepoints() {
  const LibbpfLog log;
  for (size_t i = 0; i < kPrograms.size(); ++i) {
    bpf_program* const program = program_at(*skeleton_, i);
    if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING) continue;
    Link link(is_loaded(program) ? bpf_program__attach(program) : nullptr);
    if (link) {
      links_.push_back(std::move(link));
      continue;
    }
    if (is_loaded(program))
      blind_spots_.push_back(blind_spot(program, "attach", log.reason(errno)));
    // Without these two nobody becomes a member, so each task's cgroup must be asked instead.
    if (program == skeleton_->progs.on_new_task || program == skeleton_->progs.on_exec) {
      skeleton_->bss->has_strays = 1;
    }
  }
}

int Probes::ring_fd() const { return bpf_map__fd(skeleton_->maps.ring); }
size_t Probes::ring_bytes() const { return skeleton_->rodata->settings.ring_bytes; }
uint32_t& Probes::reader_is_asleep() { return skeleton_->bss->reader_is_asleep; }

Result<Probes::Scope> Probes::add_scope(int cgroup_fd, uint32_t session_key) {
  struct stat directory{};
  if (fstat(cgroup_fd, &directory) != 0) return fail_system(errno, "cannot examine the cgroup");
  Scope scope{.cgroup_id = directory.st_ino};
  if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.scopes), &scope.cgroup_id, &session_key,
                          BPF_NOEXIST) != 0) {
    return fail_system(errno, "cannot watch the cgroup", "check that no session has it already");
  }
  const LibbpfLog log;
  for (bpf_program* program : {skeleton_->progs.on_packet_out, skeleton_->progs.on_packet_in}) {
    if (!is_loaded(program)) continue;
    Link link(bpf_program__attach_cgroup(program, cgroup_fd));
    // Attaching is what creates the cgroup's entry.
    if (link && bpf_map_update_elem(bpf_map__fd(skeleton_->maps.attached_sessions),
                                    &scope.cgroup_id, &session_key, BPF_EXIST) == 0) {
      scope.links.push_back(std::move(link));
    } else {
      scope.blind_spots.push_back(blind_spot(program, "attach", log.reason(errno)));
    }
  }
  return scope;
}

void Probes::remove_scope(Scope scope) {
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.scopes), &scope.cgroup_id);
}

std::optional<member> Probes::find_member(int pidfd) const {
  member found{};
  if (bpf_map_lookup_elem(bpf_map__fd(skeleton_->maps.members), &pidfd, &found) != 0) return {};
  return found;
}

uint64_t Probes::skipped_runs() const {
  uint64_t total = 0;
  for (size_t i = 0; i < kPrograms.size(); ++i) {
    const bpf_program* const program = program_at(*skeleton_, i);
    bpf_prog_info info{};
    uint32_t size = sizeof(info);
    if (is_loaded(program) && bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size) == 0) {
      total += info.recursion_misses;
    }
  }
  return total;
}

}  // namespace saker
