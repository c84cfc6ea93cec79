#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <unordered_map>

#include "containers/runsc.h"
#include "event/event.h"

namespace saker {

// Who a session is that runsc's own processes make up.
Identity runtime_identity(const SessionSite& site);
bool is_runtime_header(const SessionHeader& header);

// Tells from a cgroup's first events whether it is a sandbox's runtime. If so, it lets through only
// the starts and ends of runsc's programs, and all that any other program there does.
class RuntimeFilter {
 public:
  enum class Standing : uint8_t { kUndecided, kRuntime, kWorkload };

  // Undecided, for a cgroup in which nothing has run.
  explicit RuntimeFilter(const RunscFinder& finder) : finder_(finder) {}

  Standing standing() const { return standing_; }
  void take_for_runtime() { standing_ = Standing::kRuntime; }

  // While undecided. A session that a policy confines keeps it, whatever it goes on to run.
  void consider(const Event& event, bool is_confined);
  bool passes(const Event& event);  // once it is a runtime

  // The Sentry, once, when it has run for so long that its workload should have a session.
  std::optional<uint32_t> take_settled_sentry(std::chrono::steady_clock::time_point now);
  bool awaits_sentry() const { return sentry_settles_at_.has_value(); }

 private:
  bool is_runsc(const ImageInfo& image);
  bool on_image(const Event& event);
  void make_quiet(uint32_t pid, bool is_announced);

  const RunscFinder& finder_;
  Standing standing_ = Standing::kUndecided;
  uint32_t first_pid_ = 0;
  std::optional<Executable> program_;         // it outlasts an upgrade of runsc
  std::unordered_map<uint32_t, bool> quiet_;  // whether the start of each was let through
  uint32_t sentry_pid_ = 0;
  std::optional<std::chrono::steady_clock::time_point> sentry_settles_at_;
};

}  // namespace saker
