#include "enforce/bpf/enforcer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "enforce/bpf/call_rules.h"
#include "enforce/bpf/proof.h"
#include "sources/kernel/core_shortcut.h"
#include "sources/kernel/libbpf_log.h"
#include "sources/kernel/plans.h"
// The skeleton needs the shared types above.
#include "enforce.skel.h"

namespace saker {
namespace {

using Kind = Enforcer::Kind;

// Each has one place more than it offers, for a trial. They are part of the pinned layout.
constexpr uint32_t kNodeCapacity = 16'384;
constexpr uint32_t kSessionCapacity = 2;
constexpr uint32_t kNodeSocketNames = 16'384;
constexpr uint32_t kSessionSocketNames = 4096;

// Those that the next programs go on from.
std::array<bpf_map*, 5> lasting_maps(const enforce& skeleton) {
  const auto& maps = skeleton.maps;
  return {maps.cgroup_slots, maps.bindings, maps.rulebooks, maps.task_holds, maps.bound_names};
}

std::string map_path(const std::string& directory, const bpf_map* map) {
  return fmt::format("{}/{}", directory, bpf_map__name(map));
}

std::string link_path(const std::string& directory, size_t number) {
  return fmt::format("{}/link{}", directory, number);
}

void choose_programs(enforce& skeleton, const Enforcer::Options& options) {
  const bool wants_lsm = options.kind == Kind::kLsm;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton.obj) {
    if (bpf_program__type(program) != BPF_PROG_TYPE_LSM) continue;
    const bool is_for_calls = std::string_view(bpf_program__name(program)).starts_with("call_");
    bpf_program__set_autoload(program, wants_lsm && (options.is_for_node || !is_for_calls));
  }
  bpf_program__set_autoload(skeleton.progs.after_exec, !wants_lsm);
  bpf_program__set_autoload(skeleton.progs.after_call, !wants_lsm || options.is_for_node);
  // A session's processes are all held from their creation.
  bpf_program__set_autoload(skeleton.progs.after_move, options.is_for_node);
  // Until then an ACL passed the hooks of any other extended attribute.
  if (kernel_version() < std::pair(6, 2)) {
    bpf_program__set_autoload(skeleton.progs.inode_set_acl, false);
    bpf_program__set_autoload(skeleton.progs.inode_remove_acl, false);
  }
}

void size_maps(enforce& skeleton, bool is_for_node) {
  // The sensor's come with its headers.
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, skeleton.obj) {
    bpf_map__set_autocreate(map, bpf_map__is_internal(map) || map == skeleton.maps.scratches ||
                                     std::ranges::count(lasting_maps(skeleton), map) > 0);
  }
  const auto slots =
      static_cast<uint32_t>(std::max<int>(SLOTS_TRIED, SLOTS_PER_CPU * libbpf_num_possible_cpus()));
  skeleton.rodata->enforcer.scratch_slots = slots;
  bpf_map__set_max_entries(skeleton.maps.scratches, slots);
  for (bpf_map* table :
       {skeleton.maps.cgroup_slots, skeleton.maps.bindings, skeleton.maps.rulebooks}) {
    bpf_map__set_max_entries(table, is_for_node ? kNodeCapacity : kSessionCapacity);
  }
  bpf_map__set_max_entries(skeleton.maps.bound_names,
                           is_for_node ? kNodeSocketNames : kSessionSocketNames);
}

Result<> reuse_maps(enforce& skeleton, const std::string& directory) {
  for (bpf_map* map : lasting_maps(skeleton)) {
    const std::string path = map_path(directory, map);
    const UniqueFd pinned(bpf_obj_get(path.c_str()));
    if (!pinned || bpf_map__reuse_fd(map, pinned.get()) != 0) {
      const int code = errno;
      return fail_system(code, "cannot take over " + path, "`saker unpin` starts afresh");
    }
  }
  return {};
}

uint32_t new_instance() {
  uint32_t number = 0;
  if (getrandom(&number, sizeof(number), GRND_INSECURE) < 0) number = getpid();
  return number | 1U;
}

Result<> pin(int fd, const std::string& path) {
  if (bpf_obj_pin(fd, path.c_str()) == 0) return {};
  const int code = errno;
  return fail_system(code, "cannot pin " + path);
}

// The facts about a map and about a link both start with its type and id.
std::array<uint32_t, 2> identity_of(int fd) {
  std::array<uint32_t, 2> identity{};
  uint32_t size = sizeof(identity);
  bpf_obj_get_info_by_fd(fd, identity.data(), &size);
  return identity;
}

Result<> check_pin(int fd, const std::string& path) {
  const UniqueFd pinned(bpf_obj_get(path.c_str()));
  if (pinned && identity_of(pinned.get()) == identity_of(fd)) return {};
  return fail("the pin {} is gone, so enforcement would not outlive the daemon; restart it", path);
}

}  // namespace

void destroy_enforcer(enforce* skeleton) { enforce__destroy(skeleton); }

Failure cannot_use(Kind kind, const Error& error) {
  const char* name = kind == Kind::kLsm ? "BPF LSM" : "`terminate`";
  return Failure(Error{.message = fmt::format("{} cannot be used: {}", name, error.message),
                       .code = error.code});
}

uint64_t id_of(const Cgroup& cgroup) {
  struct stat directory{};
  return fstat(cgroup.fd(), &directory) == 0 ? directory.st_ino : 0;
}

Result<Enforcer> Enforcer::load(const Options& options) {
  Enforcer self;
  SAKER_TRY(self.load_programs(options));
  auto& memory = *self.skeleton_->bss;
  if (options.kind == Kind::kTerminate || options.is_for_node) fill_plans(memory.plans, {});
  if (options.kind == Kind::kTerminate) fill_call_rules(memory.call_rules);
  SAKER_TRY(self.open_table());
  SAKER_TRY(self.attach());
  SAKER_TRY(self.prove(options.name));
  return self;
}

Result<> Enforcer::load_programs(const Options& options) {
  const LibbpfLog log;
  CoreShortcut shortcut;
  skeleton_.reset(shortcut.open(enforce__create_skeleton));
  if (!skeleton_) return fail_system(errno, "its programs cannot be opened");
  choose_programs(*skeleton_, options);
  size_maps(*skeleton_, options.is_for_node);
  enforcer_settings& settings = skeleton_->rodata->enforcer;
  settings.instance = new_instance();
  settings.is_lsm = options.kind == Kind::kLsm ? 1 : 0;
  settings.is_for_node = options.is_for_node ? 1 : 0;
  if (!options.pinned_maps.empty()) SAKER_TRY(reuse_maps(*skeleton_, options.pinned_maps));
  if (const int status = enforce__load(skeleton_.get()); status != 0) {
    return fail("its programs do not load: {}", log.reason(-status));
  }
  return {};
}

Result<> Enforcer::open_table() {
  const auto& maps = skeleton_->maps;
  SAKER_LET(table, BindingTable::open({.cgroup_slots = bpf_map__fd(maps.cgroup_slots),
                                       .bindings = bpf_map__fd(maps.bindings),
                                       .rulebooks = bpf_map__fd(maps.rulebooks),
                                       .capacity = bpf_map__max_entries(maps.bindings)},
                                      skeleton_->rodata->enforcer.instance));
  table_ = std::move(table);
  for (const rulebook_head& head : table_->rulebooks()) watch_calls(head);
  return {};
}

void Enforcer::watch_calls(const rulebook_head& head) {
  for (size_t type = 0; type < WIRE_SYSCALL_TYPES; ++type) {
    if (head.denied_calls[type] != 0) skeleton_->bss->call_rules[type].may_be_denied = 1;
  }
}

Result<> Enforcer::attach() {
  const LibbpfLog log;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton_->obj) {
    if (!bpf_program__autoload(program)) continue;
    if (!links_.emplace_back(bpf_program__attach(program))) {
      const int code = errno;
      return fail("its program {} does not attach: {}", bpf_program__name(program),
                  log.reason(code));
    }
  }
  return {};
}

Result<> Enforcer::prove(const std::string& name) {
  const Policy no_clauses;
  const Confinement trial{.policy = no_clauses, .secret_paths = {kProofFile}};
  SAKER_LET(rulebook, Rulebook::compile({&trial, 1}, ClauseChoice::kAll));
  uint64_t cgroup_id = 0;
  const Result<> proved = prove_denial(name, [&](const Cgroup& cgroup) {
    cgroup_id = id_of(cgroup);
    return confine(cgroup, rulebook, Start::kTrial);
  });
  release(cgroup_id);
  return proved;
}

Result<> Enforcer::confine(const Cgroup& cgroup, const Rulebook& rulebook, Start start) {
  const uint64_t id = id_of(cgroup);
  if (id == 0) return fail("cannot confine {}: it cannot be examined", cgroup.path());
  // The other half is for the levels above a cgroup namespace, which the path does not show.
  if (std::ranges::count(cgroup.path(), '/') > MAX_BOUND_LEVEL / 2) {
    return fail("cannot confine {}: it is over {} levels deep; confine a cgroup above it",
                cgroup.path(), MAX_BOUND_LEVEL / 2);
  }
  watch_calls(rulebook.head);
  Result<> bound = table_->bind(id, rulebook, start);
  if (!bound) bound.error().message.insert(0, fmt::format("cannot confine {}: ", cgroup.path()));
  return bound;
}

Result<> Enforcer::pin_links(const std::string& directory) const {
  for (size_t i = 0; i < links_.size(); ++i) {
    SAKER_TRY(pin(bpf_link__fd(links_[i].get()), link_path(directory, i)));
  }
  return {};
}

Result<> Enforcer::pin_maps(const std::string& directory) const {
  for (const bpf_map* map : lasting_maps(*skeleton_)) {
    SAKER_TRY(pin(bpf_map__fd(map), map_path(directory, map)));
  }
  return {};
}

Result<> Enforcer::check_pins(const std::string& link_directory,
                              const std::string& map_directory) const {
  for (size_t i = 0; i < links_.size(); ++i) {
    SAKER_TRY(check_pin(bpf_link__fd(links_[i].get()), link_path(link_directory, i)));
  }
  for (const bpf_map* map : lasting_maps(*skeleton_)) {
    SAKER_TRY(check_pin(bpf_map__fd(map), map_path(map_directory, map)));
  }
  return {};
}

}  // namespace saker
