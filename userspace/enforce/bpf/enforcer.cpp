#include "enforce/bpf/enforcer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/stat.h>

#include <algorithm>

#include "enforce/bpf/call_rules.h"
#include "enforce/bpf/pins.h"
#include "enforce/bpf/proof.h"
#include "sources/kernel/libbpf_log.h"
#include "sources/kernel/plans.h"
// The skeleton needs the shared types above.
#include "enforce.skel.h"

namespace saker {
namespace {

constexpr uint32_t kFirstKey = 0;

void choose_programs(enforce& skeleton, Enforcer::Kind kind) {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton.obj) {
    const bool is_lsm = bpf_program__type(program) == BPF_PROG_TYPE_LSM;
    bpf_program__set_autoload(program, is_lsm == (kind == Enforcer::Kind::kLsm));
  }
  // Until then an ACL passed the hooks of any other extended attribute.
  if (kernel_version() < std::pair(6, 2)) {
    bpf_program__set_autoload(skeleton.progs.inode_set_acl, false);
    bpf_program__set_autoload(skeleton.progs.inode_remove_acl, false);
  }
}

void size_maps(enforce& skeleton, size_t cells) {
  // The sensor's, which come with its headers.
  for (bpf_map* map :
       {skeleton.maps.ring, skeleton.maps.sessions, skeleton.maps.scopes, skeleton.maps.members}) {
    bpf_map__set_autocreate(map, false);
  }
  const auto slots =
      static_cast<uint32_t>(std::max<int>(SLOTS_TRIED, SLOTS_PER_CPU * libbpf_num_possible_cpus()));
  skeleton.bss->scratch_slots = slots;
  bpf_map__set_max_entries(skeleton.maps.scratches, slots);
  bpf_map__set_max_entries(skeleton.maps.automaton,
                           static_cast<uint32_t>((cells / PAGE_CELLS) + 1));
}

}  // namespace

void destroy_enforcer(enforce* skeleton) { enforce__destroy(skeleton); }

Result<Enforcer> Enforcer::load(Kind kind, const Confinement& confinement, ClauseChoice choice) {
  const Policy no_clauses;
  SAKER_LET(trial, Automaton::compile({.policy = no_clauses, .secret_paths = {kProofFile}},
                                      ClauseChoice::kAll));
  SAKER_LET(automaton, Automaton::compile(confinement, choice));
  Enforcer self;
  SAKER_TRY(self.load_programs(kind, std::max(trial.cells.size(), automaton.cells.size())));
  auto& memory = *self.skeleton_->bss;
  if (kind == Kind::kTerminate) {
    fill_plans(memory.plans, {});
    fill_call_rules(memory.call_rules, no_clauses, choice);
  }
  SAKER_TRY(self.attach());
  SAKER_TRY(self.prove(confinement.session_id, trial));
  SAKER_TRY(self.install(automaton));
  if (kind == Kind::kTerminate) fill_call_rules(memory.call_rules, confinement.policy, choice);
  // An LSM refuses mounts. Without one, the programs wait to see a mount made.
  memory.scope.distrusts_other_namespaces = kind == Kind::kLsm;
  return self;
}

Result<> Enforcer::load_programs(Kind kind, size_t cells) {
  const LibbpfLog log;
  skeleton_.reset(enforce__open());
  if (!skeleton_) return fail_system(errno, "its programs cannot be opened");
  choose_programs(*skeleton_, kind);
  size_maps(*skeleton_, cells);
  if (const int status = enforce__load(skeleton_.get()); status != 0) {
    return fail("its programs do not load: {}", log.reason(-status));
  }
  return {};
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

Result<> Enforcer::install(const Automaton& automaton) {
  skeleton_->bss->rules = automaton.rules;
  std::span<const uint32_t> rest = automaton.cells;
  for (uint32_t number = 0; !rest.empty(); ++number) {
    automaton_page page{};
    const size_t count = std::min<size_t>(rest.size(), PAGE_CELLS);
    std::ranges::copy(rest.first(count), page.cells);
    rest = rest.subspan(count);
    if (bpf_map_update_elem(bpf_map__fd(skeleton_->maps.automaton), &number, &page, BPF_ANY) != 0) {
      return fail_system(errno, "cannot give the kernel the policy's paths");
    }
  }
  return {};
}

Result<> Enforcer::aim_at(const Cgroup& cgroup) {
  const int fd = cgroup.fd();
  struct stat directory{};
  if (fstat(fd, &directory) != 0 || bpf_map_update_elem(bpf_map__fd(skeleton_->maps.session_cgroup),
                                                        &kFirstKey, &fd, BPF_ANY) != 0) {
    const int code = errno;
    return fail_system(code, "cannot confine " + cgroup.path());
  }
  skeleton_->bss->scope.cgroup_id = directory.st_ino;
  return {};
}

Result<> Enforcer::prove(const std::string& session_id, const Automaton& trial) {
  SAKER_TRY(install(trial));
  session_scope& scope = skeleton_->bss->scope;
  scope.is_trial = 1;
  SAKER_TRY(prove_denial(session_id, [this](const Cgroup& cgroup) { return aim_at(cgroup); }));
  bpf_map_delete_elem(bpf_map__fd(skeleton_->maps.session_cgroup), &kFirstKey);
  // The trial ran in this process's mount namespace.
  scope = {.own_namespace = scope.session_namespace};
  return {};
}

Result<> Enforcer::bind(const Cgroup& cgroup) {
  SAKER_TRY(aim_at(cgroup));
  cgroup_path_ = cgroup.path();
  SAKER_LET(directory, create_pin_directory(cgroup_path_));
  for (size_t i = 0; i < links_.size(); ++i) {
    const std::string path = fmt::format("{}/link{}", directory, i);
    if (bpf_obj_pin(bpf_link__fd(links_[i].get()), path.c_str()) != 0) {
      const int code = errno;
      return fail_system(code, "cannot pin " + path);
    }
  }
  return {};
}

Result<> Enforcer::release() {
  links_.clear();
  return cgroup_path_.empty() ? Result<>() : remove_pins(std::exchange(cgroup_path_, {}));
}

}  // namespace saker
