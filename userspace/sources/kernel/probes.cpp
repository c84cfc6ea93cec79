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

#include "sources/kernel/core_shortcut.h"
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
  bool is_for_trees = false;
};

constexpr std::array<Program, 11> kPrograms = {{
    {"on_syscall", "system calls: files, sockets, credentials and isolation"},
    {"on_new_task", "the creation of processes, and those that start outside the cgroup"},
    {"on_exec", "successful execs"},
    {"on_exit", "process exits"},
    {"on_cgroup_move", "moves to another cgroup"},
    {"on_uring_submit", "io_uring requests"},
    {"on_uring_complete", "the results of io_uring requests, and its accepts"},
    {"on_packet_out", "DNS, and datagrams sent through io_uring"},
    {"on_packet_in", "DNS answers, which give fd.domain"},
    {"on_cgroup_empty", "the moment at which a cgroup empties", true},
    {"adopt_task", "processes that are already running", true},
}};
using ProgramSet = std::bitset<kPrograms.size()>;

constexpr const char* kKernelRemedy = "Saker needs Linux 6.1 or later with BPF tracing and BTF";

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

// A session may have several places, and one that has ended keeps its own until the reader knows.
uint32_t slot_count(const KernelSourceOptions& options) {
  constexpr uint32_t kSpareSlots = 256;
  if (!options.watches_trees) return options.max_sessions;
  return std::min<uint32_t>(options.max_sessions + options.max_sessions / 4 + kSpareSlots,
                            SESSION_SLOT_MASK);
}

ProgramSet needed_programs(const KernelSourceOptions& options) {
  ProgramSet needed;
  for (size_t i = 0; i < kPrograms.size(); ++i) {
    needed[i] = options.watches_trees || !kPrograms[i].is_for_trees;
  }
  return needed;
}

void size_maps(probes& skeleton, const KernelSourceOptions& options) {
  const auto& maps = skeleton.maps;
  for (bpf_map* map : {maps.sessions, maps.scopes}) {
    bpf_map__set_max_entries(map, slot_count(options));
  }
  for (bpf_map* map : {maps.places, maps.free_places, maps.claims}) {
    bpf_map__set_max_entries(map, options.watches_trees ? slot_count(options) : 1);
  }
}

Result<uint64_t> cgroup_id_of(int cgroup_fd) {
  struct stat directory{};
  if (fstat(cgroup_fd, &directory) != 0) return fail_system(errno, "cannot examine the cgroup");
  return directory.st_ino;
}

Result<> configure(probes& skeleton, const KernelSourceOptions& options) {
  struct stat pid_namespace{};
  if (stat("/proc/self/ns/pid", &pid_namespace) != 0) {
    return fail_system(errno, "cannot read /proc/self/ns/pid", "mount /proc");
  }
  const size_t ring_bytes =
      options.ring_bytes != 0
          ? options.ring_bytes
          : default_ring_bytes(static_cast<size_t>(sysconf(_SC_NPROCESSORS_ONLN)));
  skeleton.rodata->settings = {.ring_bytes = ring_bytes,
                               .pid_namespace = static_cast<uint32_t>(pid_namespace.st_ino),
                               .has_rdonly_cast = kernel_version() >= std::pair(6, 2),
                               .many_sessions = slot_count(options) > 1,
                               .watches_trees = options.watches_trees};
  skeleton.bss->records_stream_data = options.stream_data;
  fill_plans(skeleton.bss->plans, options.named_types);
  bpf_map__set_max_entries(skeleton.maps.ring, static_cast<uint32_t>(ring_bytes));
  size_maps(skeleton, options);
  // Where this fails so does the load, which says why.
  (void)share_socket_notes(skeleton.maps.socket_notes);
  return {};
}

bpf_program* program_at(const probes& skeleton, size_t index) {
  return bpf_object__find_program_by_name(skeleton.obj, kPrograms[index].name);
}

Result<Skeleton> load_programs(const KernelSourceOptions& options, const ProgramSet& chosen) {
  const LibbpfLog log;
  CoreShortcut shortcut;
  Skeleton skeleton(shortcut.open(probes__create_skeleton));
  if (!skeleton) return fail_system(errno, "cannot open the probes", "rebuild Saker");
  SAKER_TRY(configure(*skeleton, options));
  // The tracepoint's name before Linux 6.4. Where it is absent, libbpf would search every module.
  if (const char* name = "io_uring_submit_sqe"; shortcut.may_have_tracepoint(name)) {
    bpf_program__set_attach_target(skeleton->progs.on_uring_submit, 0, name);
  }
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

// Room for every CPU to write flat out for the tens of milliseconds that a freeze can take.
size_t default_ring_bytes(size_t cpus) {
  constexpr size_t kMebibyte = size_t{1} << 20;
  return std::clamp(std::bit_ceil(4 * cpus), size_t{16}, size_t{256}) * kMebibyte;
}

std::pair<int, int> kernel_version() {
  utsname system{};
  uname(&system);
  const std::string_view release = system.release;
  std::pair<int, int> version;
  const char* const dot = std::from_chars(release.begin(), release.end(), version.first).ptr;
  if (dot != release.end()) std::from_chars(dot + 1, release.end(), version.second);
  return version;
}

void clear_slot(session_state& state) {
  // In this order the backlog never seems to grow.
  shared(state.written_bytes).store(0);
  shared(state.read_bytes).store(0);
  // A new member of the state stops this from compiling.
  auto& [key, is_doomed, read_bytes, is_porous, is_full, padding, written_bytes, lost_events,
         holders, has_counts, more_padding, counts] = state;
  is_doomed = is_porous = is_full = 0;
  lost_events = holders = has_counts = 0;
  std::ranges::fill(counts, 0);
}

void destroy_link(bpf_link* link) { bpf_link__destroy(link); }
void destroy_skeleton(probes* skeleton) { probes__destroy(skeleton); }

Result<std::unique_ptr<Probes>> Probes::load(const KernelSourceOptions& options) {
  SAKER_TRY(check_options(options));
  if (access(kKernelBtfPath, R_OK) != 0) {
    return fail_system(errno, "cannot read the kernel's BTF at /sys/kernel/btf/vmlinux",
                       "boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
  }
  std::unique_ptr<Probes> self(new Probes);
  SAKER_TRY(self->load_what_loads(options));
  SAKER_TRY(self->map_sessions(slot_count(options)));
  SAKER_LET(ring, Ring::map(bpf_map__fd(self->skeleton_->maps.ring), self->ring_bytes()));
  self->ring_ = std::move(ring);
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
  const ProgramSet needed = needed_programs(options);
  Result<Skeleton> loaded = load_programs(options, needed);
  if (!loaded) {
    ProgramSet working;
    for (size_t i = 0; i < kPrograms.size(); ++i) {
      if (!needed[i]) continue;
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
      if (program == skeleton_->progs.adopt_task) task_iterator_ = link.get();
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

size_t Probes::ring_bytes() const { return skeleton_->rodata->settings.ring_bytes; }
uint32_t& Probes::reader_is_asleep() { return skeleton_->bss->reader_is_asleep; }
slot_set& Probes::changed_slots() { return skeleton_->bss->changed_slots; }
slot_set& Probes::counting_slots() { return skeleton_->bss->counting_slots; }
tree_state& Probes::tree_news() { return skeleton_->bss->tree_news; }

void Probes::set_recording(const KernelSourceOptions& options) {
  // Only actions differ, so a probe that reads a plan meanwhile finds the old one or the new.
  std::array<syscall_plan, PLAN_TOTAL> plans{};
  fill_plans(plans, options.named_types);
  std::ranges::copy(plans, skeleton_->bss->plans);
  shared(skeleton_->bss->records_stream_data).store(options.stream_data ? 1 : 0);
}

void Probes::detach() {
  task_iterator_ = nullptr;
  links_.clear();
}

Probes::PlaceMaps Probes::place_maps() const {
  const auto& maps = skeleton_->maps;
  return {.places = bpf_map__fd(maps.places),
          .free_places = bpf_map__fd(maps.free_places),
          .claims = bpf_map__fd(maps.claims),
          .scopes = bpf_map__fd(maps.scopes)};
}

Result<Probes::Scope> Probes::add_tree(int cgroup_fd, uint32_t number) {
  SAKER_LET(id, cgroup_id_of(cgroup_fd));
  Scope scope{.cgroup_id = id};
  attach_packet_programs(cgroup_fd, 0, scope);
  if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.trees), &id, &number, BPF_NOEXIST) != 0) {
    return fail_system(errno, "cannot watch the cgroup",
                       fmt::format("name each once, and at most {}", int{MAX_TREES}));
  }
  return scope;
}

Result<std::string> Probes::visit_tasks() {
  std::string records;
  if (task_iterator_ == nullptr) return fail("the probe adopt_task is not running");
  const UniqueFd iterator(bpf_iter_create(bpf_link__fd(task_iterator_)));
  std::array<char, 32768> chunk;
  while (iterator) {
    const ssize_t count = read(iterator.get(), chunk.data(), chunk.size());
    if (count == 0) return records;
    if (count > 0) records.append(chunk.data(), count);
    if (count < 0 && errno != EINTR && errno != EAGAIN) break;
  }
  return fail_system(errno, "cannot list the running processes");
}

Result<Probes::Scope> Probes::add_scope(int cgroup_fd, uint32_t session_key) {
  SAKER_LET(id, cgroup_id_of(cgroup_fd));
  Scope scope{.cgroup_id = id};
  if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.scopes), &scope.cgroup_id, &session_key,
                          BPF_NOEXIST) != 0) {
    return fail_system(errno, "cannot watch the cgroup", "check that no session has it already");
  }
  attach_packet_programs(cgroup_fd, session_key, scope);
  return scope;
}

void Probes::attach_packet_programs(int cgroup_fd, uint32_t session_key, Scope& scope) {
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
