#pragma once

#include <string>
#include <vector>

#include "pipeline/node/engine/node_session.h"
#include "sources/sandbox/sandbox_source.h"

namespace saker {

// Gives a sandbox's orders to its source. Its pids are its own, so no signal is sent from here.
class SandboxDriver final : public SessionDriver {
 public:
  struct Parts {
    const NodeSession& session;
    SandboxSource& source;
    const std::vector<EventType>& recorded_types;  // of the source, whenever it is read
    const SessionNotes& notes;
  };

  explicit SandboxDriver(const Parts& parts);

  void set_kernel(std::string_view release, std::string_view architecture);

  void describe(SessionHeader& header) const override;
  void inject(Event event, EventSink& sink) override;

  bool kill_process(const Process& process) override;
  Result<> kill() override;
  Result<> freeze() override { return set_frozen(true); }
  Result<> thaw() override { return set_frozen(false); }

  bool was_killed() const override { return was_killed_; }
  bool is_frozen() override { return is_frozen_; }
  bool is_empty() const override { return parts_.session.has_ended; }
  bool holds_only_this_process() const override { return false; }

  Pauses take_pauses() override { return {}; }
  bool needs_tending() override { return false; }
  void tend() override {}
  void let_go() override { is_frozen_ = false; }

 private:
  Result<> set_frozen(bool is_frozen);
  Result<> require_life() const;

  Parts parts_;
  std::string kernel_;
  std::string architecture_;
  bool is_frozen_;
  bool was_killed_ = false;
};

}  // namespace saker
