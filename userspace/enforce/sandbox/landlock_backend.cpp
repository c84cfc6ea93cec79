#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "enforce/sandbox/backends.h"
#include "enforce/sandbox/git_ignore.h"
#include "enforce/sandbox/landlock.h"
#include "enforce/sandbox/mount_script.h"
#include "enforce/sandbox/outside_sockets.h"
#include "enforce/sandbox/paths.h"
#include "enforce/sandbox/staged_directory.h"
#include "enforce/sandbox/terminals.h"
#include "policy/presets.h"
#include "sys/escape.h"

namespace saker {
namespace {

constexpr uint64_t kReadRights = landlock::kReadFile | landlock::kReadDirectory;
constexpr uint64_t kWriteRights =
    landlock::kWriteFile | landlock::kRemoveAndMake | landlock::kTruncate;

constexpr const char* kLandlock = "Landlock";
constexpr const char* kMask = "mount mask";
constexpr const char* kReadOnlyMount = "read-only mount";
constexpr const char* kStagedNames = "new names beside a listed file";

// It is there from the boot or never, and nothing can replace it.
constexpr std::string_view kSysrqTrigger = "/proc/sysrq-trigger";

// The kernel executes one of these for every dynamic program.
constexpr const char* kLoaders[] = {"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux.so.2",
                                    "/lib/ld-linux-aarch64.so.1", "/lib/ld-musl-x86_64.so.1",
                                    "/lib/ld-musl-aarch64.so.1"};

class LandlockBackend : public Backend {
 public:
  explicit LandlockBackend(Confinement confinement)
      : confinement_(std::move(confinement)), policy_(confinement_.policy), evaluator_(policy_) {}

  Result<> plan() {
    SAKER_TRY(find_allowed_paths());
    plan_sockets();
    plan_staging();
    for (const PathClause& clause : policy_.readonly) SAKER_TRY(plan_exception(clause));
    for (const PathClause& clause : policy_.deny) SAKER_TRY(plan_exception(clause));
    for (const PathClause& clause : policy_.exec_deny) SAKER_TRY(plan_exception(clause));
    warn_about_git();
    return {};
  }

  std::vector<Coverage> coverage() const override { return coverage_; }
  std::vector<std::string> warnings() const override { return warnings_; }

  Result<> bind(const Cgroup& /*cgroup*/) override {
    for (StagedDirectory& directory : staged_) SAKER_TRY(directory.fill(mounts_));
    keep_only_writable_mounts();
    SAKER_TRY(mounts_.prepare());
    return create_layer();
  }

  ChildFailure enter_as_root() const override {
    const ChildFailure failure = mounts_.run();
    return failure.what != nullptr ? failure : layer_->add_rules();
  }

  ChildFailure enter_as_user() const override { return layer_->enter(); }

  Result<> release() override {
    Result<> outcome;
    for (const StagedDirectory& directory : std::exchange(staged_, {})) {
      if (Result<> saved = directory.save(); !saved) outcome = saved;
    }
    return outcome;
  }

 private:
  void claim(PolicyKey key, const std::string& entry, const char* mechanism,
             const char* part = "") {
    coverage_.push_back({key, entry, part, mechanism, Strength::kPrevent});
  }

  void concede(PolicyKey key, const std::string& entry, const char* mechanism, const char* part) {
    coverage_.push_back({key, entry, part, mechanism, Strength::kNone});
  }

  Result<> find_allowed_paths() {
    SAKER_TRY(add_existing_paths(policy_.write, writable_));
    SAKER_TRY(add_existing_paths(policy_.exec_allow, executable_));
    SAKER_TRY(add_existing_paths(policy_.read, readable_));
    readable_.add(writable_.roots());
    readable_.add(executable_.roots());
    if (!policy_.write) writable_.add("/");
    if (!policy_.read) readable_.add("/");
    if (policy_.read) claim(PolicyKey::kFilesRead, "", kLandlock);
    if (policy_.write) claim(PolicyKey::kFilesWrite, "", "Landlock, read-only mounts");
    if (!policy_.exec_allow) return {};
    claim(PolicyKey::kExecAllow, "", kLandlock);
    if (executable_.covers("/")) return {};
    concede(PolicyKey::kExecAllow, "", kLandlock, part::kUnnamedPrograms);
    std::array<char, PATH_MAX> resolved{};
    for (const char* loader : kLoaders) {
      if (realpath(loader, resolved.data()) != nullptr) executable_.add(resolved.data());
    }
    return {};
  }

  void plan_sockets() {
    if (!policy_.network_allow) return;
    constexpr PolicyKey kKey = PolicyKey::kNetworkAllow;
    bool lists_abstract_name = false;
    for (const NetworkClause& clause : *policy_.network_allow) {
      if (clause.unix_name.starts_with('/')) sockets_.add(clause.unix_name);
      lists_abstract_name = lists_abstract_name || clause.unix_name.starts_with('@');
    }
    // The scope admits no exceptions.
    if (abi_ >= landlock::kAbiWithScopes && !lists_abstract_name) {
      scopes_ = landlock::kScopeAbstractSockets;
      claim(kKey, "", kLandlock, part::kAbstractSockets);
    } else {
      concede(kKey, "", kLandlock, part::kAbstractSockets);
    }
    if (abi_ >= landlock::kAbiWithResolveUnix)
      return claim(kKey, "", kLandlock, part::kPathSockets);
    concede(kKey, "", "mount masks, on those found at the start", part::kPathSockets);
    for (const std::string& path : existing_socket_paths()) {
      if (!sockets_.covers(path)) mounts_.mask(path);
    }
  }

  // For the `write` entries that can only be used by creating a name in an unwritable directory.
  void plan_staging() {
    if (!policy_.write) return;
    untouchable_.add(confinement_.protected_paths);
    untouchable_.add(confinement_.secret_paths);
    reachable_ = readable_;
    reachable_.add(sockets_.roots());
    // Below a mask a missing file would be refused, and git for one warns of that.
    for (const PathClause& clause : policy_.read.value_or(std::vector<PathClause>())) {
      if (clause.pattern.empty()) reachable_.add(clause.prefix);
    }
    for (const PathClause& clause : *policy_.write) {
      if (clause.entry.ends_with("/**")) continue;  // only what exists already
      const bool is_plain = clause.pattern.empty();
      const auto status = status_of(clause.prefix);
      if (is_plain && status && S_ISREG(status->st_mode) && status->st_size == 0) {
        locks_.add(clause.prefix);
      }
      if (is_plain ? status.has_value() : clause.pattern.size() > 1) continue;
      StagedDirectory* const directory = stage(is_plain ? parent_of(clause.prefix) : clause.prefix);
      if (directory == nullptr) {
        if (is_plain) warn_if_useless(clause);
        continue;
      }
      if (is_plain) awaited_.add(clause.prefix);
      if (is_plain && clause.entry.ends_with('/')) {
        if (!evaluator_.file(clause.prefix, FileAccess::kWrite)) provided_.add(clause.prefix);
        if (provided_.covers(clause.prefix)) directory->provide_directory(clause.prefix);
      } else {
        directory->accept_new_names();
        // The call succeeds, though only in the copy, and the judge then has the process killed.
        coverage_.push_back(
            {clause.key, "", kStagedNames, "a copy that discards them", Strength::kReact});
      }
    }
  }

  // For a missing path that cannot be staged. Presets list much that a host may lack.
  void warn_if_useless(const PathClause& clause) {
    if (writable_.covers(clause.prefix) || is_from_preset(clause)) return;
    warnings_.push_back(
        fmt::format("the command cannot create {}, which files.write lists; create it first, or "
                    "list its directory",
                    for_terminal(clause.prefix)));
  }

  StagedDirectory* stage(const std::string& path) {
    const auto known = std::ranges::find(staged_, path, &StagedDirectory::path);
    if (known != staged_.end()) return &*known;
    if (writable_.covers(path) || untouchable_.covers(path) ||
        !StagedDirectory::is_possible(path, confinement_.uid)) {
      return nullptr;
    }
    staged_paths_.add(path);
    return &staged_.emplace_back(path, StagedDirectory::Rules{.evaluator = evaluator_,
                                                              .untouchable = untouchable_,
                                                              .readable = readable_,
                                                              .reachable = reachable_,
                                                              .writable = writable_,
                                                              .staged = staged_paths_,
                                                              .locks = locks_,
                                                              .uid = confinement_.uid});
  }

  // A `readonly`, `deny` or `exec.deny` entry.
  Result<> plan_exception(const PathClause& clause) {
    const bool is_readonly = clause.key == PolicyKey::kFilesReadonly;
    const bool is_exposed = (is_readonly ? writable_ : readable_).overlaps(clause.prefix) ||
                            awaited_.overlaps(clause.prefix);
    if (is_exposed && names_own_process(clause.prefix)) return {};  // differs for each process
    const char* const by_mount = is_readonly ? kReadOnlyMount : kMask;
    const char* const mechanism = is_exposed ? by_mount : kLandlock;
    claim(clause.key, clause.entry, mechanism);
    if (!is_exposed && !clause.pattern.empty()) return {};

    SAKER_LET(paths, existing_paths(clause));
    if (std::ranges::any_of(paths, may_have_other_links)) {
      concede(clause.key, clause.entry, mechanism, part::kOlderLinks);
    }
    if (!is_exposed) return {};
    const bool is_lasting = is_directory(clause.prefix) || clause.prefix == kSysrqTrigger;
    if (!clause.pattern.empty() || !is_lasting) {
      concede(clause.key, clause.entry, mechanism, part::kLaterFiles);
    }
    // A mount follows its file through a rename, so a pattern's matches need no pins.
    if (clause.pattern.empty()) mounts_.pin_ancestors(clause.prefix);
    for (const std::string& path : paths) {
      if (is_readonly) {
        mounts_.make_read_only(path);
      } else if (path == "/") {
        return fail("{}:{}: '{}' denies every file, so no command could start; make it narrower",
                    clause.file, clause.line, clause.entry);
      } else {
        mounts_.mask(path);
        masked_.add(path);
      }
    }
    return {};
  }

  void warn_about_git() {
    std::vector<std::string> seen = masked_.roots();
    std::erase_if(seen, [this](const std::string& path) {
      return is_directory(path) || !writable_.covers(path) || !is_seen_by_git(path);
    });
    if (seen.empty()) return;
    warnings_.push_back(fmt::format(
        "the policy denies {}{}, which git does not ignore, so `git add -A` will fail; add it to "
        ".gitignore",
        for_terminal(seen.front()),
        seen.size() > 1 ? fmt::format(" (and {} more)", seen.size() - 1) : ""));
  }

  // Landlock lets chmod, chown and xattrs through.
  void keep_only_writable_mounts() {
    if (writable_.covers("/")) return;
    mounts_.make_all_read_only();
    for (const std::string& path : writable_.roots()) {
      const auto holds_a_copy = [&](const StagedDirectory& staged) {
        return staged.has_copy_of(path);
      };
      // A device can be written on a read-only mount, and /dev/ptmx works only beside /dev/pts.
      const auto status = status_of(path);
      const bool is_device = status && S_ISCHR(status->st_mode) && is_within(path, "/dev");
      if (!is_device && std::ranges::none_of(staged_, holds_a_copy))
        mounts_.keep(path, Mounted::kWritable);
    }
  }

  Result<> create_layer() {
    uint64_t handled = 0;
    if (policy_.read) handled |= kReadRights;
    if (policy_.write) handled |= kWriteRights;
    if (policy_.exec_allow) handled |= landlock::kExecute;
    if (policy_.network_allow) handled |= landlock::kResolveUnix;
    if (abi_ < landlock::kAbiWithTruncate) handled &= ~landlock::kTruncate;
    if (abi_ < landlock::kAbiWithResolveUnix) handled &= ~landlock::kResolveUnix;
    layer_.emplace(handled, scopes_);
    const auto grant = [this](const PathSet& paths, uint64_t rights) {
      for (const std::string& path : paths.roots()) layer_->grant(path, rights);
    };
    grant(readable_, kReadRights);
    grant(writable_, kWriteRights);
    grant(executable_, landlock::kExecute);
    grant(provided_, kReadRights | kWriteRights);
    grant(sockets_, landlock::kResolveUnix);
    // /dev/stderr leads to the host's devpts, which a rule on a private one does not cover.
    for (const std::string& path : inherited_terminals()) {
      if (writable_.covers(path)) layer_->grant(path, kReadRights | kWriteRights);
    }
    for (const StagedDirectory& staged : staged_) {
      if (staged.accepts_new_names()) layer_->grant(staged.path(), kReadRights | kWriteRights);
    }
    return layer_->create();
  }

  Confinement confinement_;
  const Policy& policy_;
  Evaluator evaluator_;
  int abi_ = landlock::abi();

  PathSet readable_;
  PathSet writable_;
  PathSet executable_;
  PathSet sockets_;
  PathSet masked_;
  uint64_t scopes_ = 0;

  PathSet untouchable_;
  PathSet reachable_;
  PathSet awaited_;  // plain `write` entries that do not exist yet
  PathSet provided_;
  PathSet staged_paths_;
  PathSet locks_;
  std::vector<StagedDirectory> staged_;

  MountScript mounts_;
  std::optional<landlock::Layer> layer_;
  std::vector<Coverage> coverage_;
  std::vector<std::string> warnings_;
};

}  // namespace

Result<std::unique_ptr<Backend>> make_landlock_backend(const Confinement& confinement) {
  if (landlock::abi() < landlock::kAbiWithRefer) {
    return fail("this kernel does not offer Landlock; add landlock to its lsm= boot parameter");
  }
  auto backend = std::make_unique<LandlockBackend>(confinement);
  SAKER_TRY(backend->plan());
  return backend;
}

}  // namespace saker
