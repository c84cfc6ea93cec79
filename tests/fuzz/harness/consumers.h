#pragma once

#include <functional>
#include <memory>

#include "event/event.h"
#include "event/finding.h"
#include "event/observation.h"
#include "tests/fuzz/harness/parser.h"

// What Saker does with the events that a parser gives it.
namespace saker::fuzz {

// Every field, and every form in which an event or a finding is shown or sent.
void check_views(const Observation& observation);
void check_views(const Finding& finding, const Observation* cause = nullptr);

// The unit tests' busy day.
void play_samples(EventSink& sink);
void for_each_sample(const std::function<void(const Observation&)>& visit);

// As in a replay: rules, a policy, a baseline and a report. Each input has one of its own.
class Replayed final : public ObservationSink {
 public:
  explicit Replayed(Text input);
  ~Replayed() override;

  void on_observation(const Observation& observation) override;
  void on_finding(const Finding& finding);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// One session of the engine, with a real trail. It numbers the events, as the daemon does.
class Live final : public EventSink {
 public:
  static constexpr SessionKey kSession{1};

  explicit Live(Text input);
  ~Live() override;

  void on_event(const Event& event) override;

 private:
  Replayed readers_;
  uint64_t number_ = 0;
  int64_t time_ns_ = 0;
};

}  // namespace saker::fuzz
