#include "pipeline/node/engine/cgroup_driver.h"

#include <sys/stat.h>

#include "enforce/session_control.h"

namespace saker {
namespace {

// Another cgroup may have taken the name.
std::optional<Cgroup> open_cgroup(const SessionSite& site) {
  Result<Cgroup> cgroup = Cgroup::open(site.directory);
  struct stat status{};
  if (!cgroup || fstat(cgroup->fd(), &status) != 0 || status.st_ino != site.cgroup_id) return {};
  return std::move(*cgroup);
}

class CgroupDriver final : public SessionDriver {
 public:
  CgroupDriver(const CgroupDrivers::Parts& parts, OverloadGuard* guard, const NodeSession& session)
      : parts_(parts), guard_(guard), session_(session), cgroup_(open_cgroup(session.site())) {
    if (!cgroup_) return;
    Freezer& freezer =
        control_.emplace(session.key(), *cgroup_, parts_.source, parts_.tracker).freezer();
    if (!require_control() || is_top()) return;
    if (session.is_adopted) take_over_freeze(freezer, *cgroup_);
    if (guard_ == nullptr) return;
    guard_->add(
        freezer, [&source = parts_.source, key = session.key()] { return source.backlog(key); },
        [&notes = parts_.notes, id = session.id()](bool is_paused) {
          notes.note_freeze(id, FreezeReason::kOverload, is_paused);
        });
  }

  void describe(SessionHeader& /*header*/) const override {}
  void inject(Event event, EventSink& sink) override { parts_.source.inject(event, sink); }

  bool kill_process(const Process& process) override {
    return process.pid != 1 && control_ && control_->kill(process);
  }

  Result<> kill() override {
    SAKER_TRY(require_control());
    bool has_reached = false;
    if (is_top()) {
      parts_.source.doom(session_.key());
      parts_.tracker.for_each_process(session_.key(), [&](const Process& process) {
        has_reached = kill_process(process) || has_reached;
      });
    } else if (control_) {
      has_reached = control_->kill_session();
      std::ignore = thaw();
    }
    if (has_reached) return {};
    return refuse("has no process left", ENOENT);
  }

  Result<> freeze() override {
    if (is_frozen()) return {};
    SAKER_TRY(require_control());
    if (is_top()) return refuse("cannot be frozen apart from the sessions below it");
    parts_.notes.note_freeze(session_.id(), FreezeReason::kRule, true);
    if (control_ && control_->freeze(FreezeReason::kRule, {})) return {};
    parts_.notes.note_freeze(session_.id(), FreezeReason::kRule, false);
    return refuse("has no process left", ENOENT);
  }

  Result<> thaw() override {
    if (!control_ || !is_frozen()) return {};
    control_->thaw(FreezeReason::kRule);
    if (is_frozen()) return refuse("could not be thawed; see its cgroup.freeze", EIO);
    parts_.notes.note_freeze(session_.id(), FreezeReason::kRule, false);
    return {};
  }

  bool was_killed() const override { return control_ && control_->was_killed(); }
  bool is_frozen() override { return control_ && control_->freezer().is_held(FreezeReason::kRule); }
  bool is_empty() const override { return !cgroup_ || cgroup_->is_empty(); }

  bool holds_only_this_process() const override {
    return control_ && parts_.scope.is_vital(session_.site().directory) &&
           control_->living_processes() == std::vector{getpid()};
  }

  Pauses take_pauses() override {
    return guard_ != nullptr && control_ ? guard_->take_pauses(control_->freezer()) : Pauses{};
  }

  bool needs_tending() override {
    return is_frozen() ||
           (guard_ != nullptr && control_ && guard_->has_pauses(control_->freezer()));
  }

  void tend() override {
    if (control_ && is_frozen()) control_->stop_strays();
  }

  void let_go() override {
    std::ignore = thaw();  // or the cgroup's next session would start frozen
    if (guard_ != nullptr && control_) guard_->remove(control_->freezer());
  }

 private:
  void take_over_freeze(Freezer& freezer, const Cgroup& cgroup) const {
    const SessionNotes& notes = parts_.notes;
    if (notes.had_freeze(session_.id(), FreezeReason::kRule)) {
      std::ignore = freezer.hold(FreezeReason::kRule);
    } else if (notes.had_freeze(session_.id(), FreezeReason::kOverload)) {
      std::ignore = cgroup.set_frozen(false);
    }
    notes.note_freeze(session_.id(), FreezeReason::kOverload, false);
  }

  // Its cgroup holds every other session of the tree.
  bool is_top() const {
    const WatchedTree* const tree = parts_.scope.tree_of(session_.site().directory);
    return tree == nullptr || tree->directory == session_.site().directory;
  }

  // Once it has ended, its cgroup may be another session's.
  Result<> require_control() const {
    if (session_.has_ended || !control_) return refuse("has ended", ENOENT);
    if (!parts_.scope.is_vital(session_.site().directory)) return {};
    return refuse("holds PID 1 or the daemon itself, so it is never killed or frozen");
  }

  Failure refuse(std::string_view why, int code = EINVAL) const {
    return refuse_order(session_.id(), why, code);
  }

  const CgroupDrivers::Parts& parts_;
  OverloadGuard* guard_;
  const NodeSession& session_;
  // Both are absent if the cgroup was gone before the session was known.
  std::optional<Cgroup> cgroup_;
  std::optional<SessionControl> control_;
};

}  // namespace

CgroupDrivers::CgroupDrivers(const Parts& parts) : parts_(parts) {
  if (parts.pauses_on_overload) guard_.emplace();
}

std::unique_ptr<SessionDriver> CgroupDrivers::make(const NodeSession& session) {
  return std::make_unique<CgroupDriver>(parts_, guard_ ? &*guard_ : nullptr, session);
}

void CgroupDrivers::doze() {
  if (guard_) guard_->doze(parts_.source.wake_fd());
}

void CgroupDrivers::rouse() {
  if (guard_) guard_->rouse();
}

void CgroupDrivers::stop() {
  if (guard_) guard_->stop();
}

}  // namespace saker
