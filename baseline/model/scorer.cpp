#include "baseline/model/scorer.h"

#include <fmt/core.h>

#include <algorithm>

#include "baseline/facts/extractor.h"
#include "event/container_output.h"
#include "event/finding_id.h"
#include "report/diff/behaviour.h"
#include "sys/escape.h"

namespace saker::baseline {
namespace {

using Text = std::string_view;

constexpr int64_t kAnomalous = 100;
constexpr int64_t kWorthAFinding = 75;
// For each group, so that a flood of one kind leaves room for the others.
constexpr size_t kKeptInGroup = 5;
constexpr size_t kFindingsInGroup = 3;  // and then only what is half as heavy again
constexpr size_t kMaxDepartures = 20;

// Weighs what a session does, and keeps the heaviest departures.
class Assessor final : public FactSink {
 public:
  struct Entry {
    Weight weight;
    size_t group = 0;
    Departure departure;
    bool is_reported = false;
  };

  explicit Assessor(const Knowledge& knowledge)
      : catalogue_(knowledge.catalogue),
        calibration_(knowledge.calibration),
        evidence_(calibration_.evidence),
        quorum_(calibration_.quorum) {}

  void on_fact(FactKind kind, Text text) override {
    if (weighs_nothing(static_cast<size_t>(kind), text)) return;
    const Catalogue::Item item = catalogue_.locate(kind, text);
    add(item.group, evidence_.weigh(item, quorum_), name_of(kind), [&] {
      const bool is_first = evidence_.sessions_with(item.path.back().node) == 0;
      return fmt::format("{} {}; {}", is_first ? "first" : "rare", phrase_of(kind, text),
                         evidence_.explain(item,
                                           kind == FactKind::kOperation || kind == FactKind::kAccess
                                               ? ""
                                               : appraise(kind, text).family,
                                           quorum_));
    });
  }

  void on_measure(size_t measure, uint64_t value) override {
    const Weight weight = evidence_.weigh_measure(measure, value, quorum_);
    add(kMeasureGroup, weight, measure_name(measure), [&] {
      return fmt::format("{} {}{}; {}", value, count_of(measure).noun,
                         is_peak(measure) ? fmt::format(" within {} seconds", kPeakSeconds) : "",
                         evidence_.explain_measure(measure, quorum_));
    });
  }

  void on_syscalls(EventType type, uint64_t count) override {
    add_syscalls(describe(type).name, count);
  }

  // The name must outlive the assessor.
  void add_syscalls(Text name, uint64_t count) {
    const auto [total, is_new] = syscalls_.try_emplace(name);
    total->second += count;
    if (!is_new || weighs_nothing(kSyscallGroup, name) || is_incidental_call(name)) return;
    const Catalogue::Item item = catalogue_.locate_syscall(name);
    add(kSyscallGroup, evidence_.weigh(item, quorum_), "syscall", [&] {
      return fmt::format("first call of {}; {}", name, evidence_.explain(item, "", quorum_));
    });
  }

  // Shares rise and fall, so they wait for the end.
  void finish() {
    for (const auto& [name, share] : Catalogue::mix_of({syscalls_.begin(), syscalls_.end()})) {
      const Catalogue::Item item = catalogue_.locate_syscall(name);
      add(kSyscallGroup, evidence_.weigh_share(item, share, quorum_), "mix", [&] {
        return fmt::format("{} was {:.0f}% of the system calls; {}", name, 100 * share,
                           evidence_.explain_share(item, quorum_));
      });
    }
  }

  int64_t score() const { return score_; }

  // The heaviest departure since the last call, if there was one.
  std::optional<Departure> take_news() { return std::exchange(news_, std::nullopt); }
  bool has_news() const { return news_.has_value(); }

  std::vector<Entry*> heaviest() {
    std::vector<Entry*> all;
    for (std::vector<Entry>& group : entries_) {
      for (Entry& entry : group) all.push_back(&entry);
    }
    std::ranges::stable_sort(all, std::greater(), [](const Entry* e) { return e->weight.value; });
    return all;
  }

  std::vector<Departure> departures() const {
    std::vector<Departure> all;
    for (const std::vector<Entry>& group : entries_) {
      for (const Entry& entry : group) {
        if (entry.departure.score > 0) all.push_back(entry.departure);
      }
    }
    std::ranges::stable_sort(all, std::greater(), &Departure::score);
    all.resize(std::min(all.size(), kMaxDepartures));
    return all;
  }

 private:
  bool weighs_nothing(size_t group, Text text) const {
    const Catalogue::Item* const known = catalogue_.find(group, text);
    return known != nullptr && evidence_.weigh(*known, quorum_).value == 0;
  }

  template <typename Explain>
  void add(size_t group, Weight weight, Text kind, Explain explain) {
    if (weight.value <= 0) return;
    if (tally_.add(group, weight)) score_ = calibration_.score_of(tally_.total());
    std::vector<Entry>& kept = entries_.at(group);
    auto place =
        std::ranges::find(kept, weight.cause, [](const Entry& e) { return e.weight.cause; });
    if (place == kept.end()) {
      place =
          kept.size() < kKeptInGroup
              ? kept.emplace(kept.end())
              : std::ranges::min_element(kept, {}, [](const Entry& e) { return e.weight.value; });
    }
    if (weight.value <= place->weight.value) return;
    *place = {.weight = weight,
              .group = group,
              .departure = {std::string(kind), explain(), calibration_.score_of(weight.value)},
              .is_reported = place->is_reported && place->weight.cause == weight.cause};
    if (!news_ || place->departure.score > news_->score) news_ = place->departure;
  }

  const Catalogue& catalogue_;
  const Calibration& calibration_;
  const Evidence& evidence_;
  const Quorum& quorum_;
  Tally tally_;
  int64_t score_ = 0;
  absl::flat_hash_map<Text, uint64_t> syscalls_;
  std::array<std::vector<Entry>, kGroups> entries_;
  std::optional<Departure> news_;
};

OutputField text_field(std::string name, Text value) {
  OutputField field = {.name = std::move(name)};
  append_json_string(field.json, value);
  return field;
}

class LiveScorer final : public SessionScorer {
 public:
  explicit LiveScorer(std::shared_ptr<const Knowledge> knowledge)
      : knowledge_(std::move(knowledge)), assessor_(*knowledge_), extractor_(assessor_) {}

  const BaselineVerdict& score(const Observation& observation,
                               std::vector<Finding>& findings) override {
    verdict_.added = 0;
    verdict_.reason.clear();
    extractor_.on_observation(observation);
    if (observation.event->type == EventType::kSessionEnd) assessor_.finish();
    if (!assessor_.has_news()) return verdict_;

    Departure news = assessor_.take_news().value();
    const bool was_anomalous = verdict_.score >= kAnomalous;
    verdict_.added = assessor_.score() - std::exchange(verdict_.score, assessor_.score());
    if (verdict_.added > 0) verdict_.reason = std::move(news.reason);
    if (verdict_.score >= kAnomalous) report(observation, was_anomalous, findings);
    return verdict_;
  }

  std::vector<Departure> departures() const override { return assessor_.departures(); }

 private:
  struct Reported {
    size_t findings = 0;
    int64_t heaviest = 0;
  };

  // One finding for an event, about its heaviest departure: the others say the same again.
  void report(const Observation& cause, bool was_anomalous, std::vector<Finding>& findings) {
    bool has_reported = false;
    for (Assessor::Entry* const entry : assessor_.heaviest()) {
      const bool is_first = !was_anomalous && !has_reported;
      if (!is_first && entry->departure.score < kWorthAFinding) break;
      if (std::exchange(entry->is_reported, true) || has_reported) continue;
      Reported& so_far = reported_.at(entry->group);
      const int64_t score = entry->departure.score;
      if (so_far.findings >= kFindingsInGroup && 2 * score < 3 * so_far.heaviest) continue;
      so_far = {so_far.findings + 1, std::max(so_far.heaviest, score)};
      has_reported = true;
      findings.push_back(finding_of(cause, entry->departure));
    }
  }

  Finding finding_of(const Observation& cause, const Departure& departure) const {
    Finding finding = {.kind = FindingKind::kBaseline,
                       .rule = "Departure from the baseline",
                       .priority = Priority::kWarning,
                       .tags = {"baseline", "baseline_" + departure.kind},
                       .message = fmt::format("{} (score {})", departure.reason, verdict_.score),
                       .output_fields = {{"baseline.added", std::to_string(verdict_.added)},
                                         text_field("baseline.reason", departure.reason),
                                         {"baseline.score", std::to_string(verdict_.score)}}};
    if (const Process* const process = cause.process; process != nullptr && process->image) {
      finding.output_fields.push_back(text_field("proc.exepath", process->image->path));
      finding.output_fields.push_back(text_field("proc.name", cause.thread->name));
      finding.output_fields.push_back({"proc.pid", std::to_string(process->pid)});
    }
    add_container_fields(finding.output_fields, cause);
    return identified(cause, std::move(finding));
  }

  std::shared_ptr<const Knowledge> knowledge_;
  Assessor assessor_;
  Extractor extractor_;
  BaselineVerdict verdict_;
  std::array<Reported, kGroups> reported_{};
};

}  // namespace

std::unique_ptr<SessionScorer> make_scorer(std::shared_ptr<const Knowledge> knowledge) {
  return std::make_unique<LiveScorer>(std::move(knowledge));
}

Judgement judge(const Knowledge& knowledge, const SessionProfile& profile) {
  Assessor assessor(knowledge);
  for (const Fact& fact : profile.facts) assessor.on_fact(fact.kind, fact.text);
  for (const auto& [name, count] : profile.syscalls) assessor.add_syscalls(name, count);
  const auto values = Catalogue::measures_of(profile.measures);
  for (size_t measure = 0; measure < kMeasures; ++measure) {
    assessor.on_measure(measure, values.at(measure));
  }
  assessor.finish();
  return {assessor.score(), assessor.departures()};
}

}  // namespace saker::baseline
