#include "tests/fuzz/harness/consumers.h"

#include <set>

#include "baseline/model/model.h"
#include "event/event_summary.h"
#include "event/flat_event.h"
#include "event/schema/records.h"
#include "outputs/formats/format.h"
#include "pipeline/engine.h"
#include "pipeline/health.h"
#include "policy/judge.h"
#include "policy/placement.h"
#include "report/builder.h"
#include "report/report_json.h"
#include "report/report_text.h"
#include "sessions/flat_event_reader.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/scratch.h"
#include "tests/unit/baseline_files/samples.h"
#include "tests/unit/sessions/busy_day.h"
#include "trail/keys.h"

namespace saker::fuzz {
namespace {

// The views are slow, and have no state. The input's hash chooses the events that get them.
constexpr size_t kEventsPerView = 8;

constexpr Text kStrictPolicy = R"(
files: {read: [/usr, /work], write: [/work], readonly: [/work/.git], deny: ['/**/.ssh/id_*']}
exec: {allow: [/usr/bin], deny: [/usr/bin/cat]}
network: {allow: ['*.example:443', 10.0.0.0/8, 'unix:/run/x.sock'], listen: ['127.0.0.1:80']}
syscalls: {deny: [ptrace]}
)";

const Policy& strict_policy() {
  PolicyTexts texts;
  static const Policy kPolicy = must(
      load_spelled_policy({.source = "strict"}, texts = {{"strict", std::string(kStrictPolicy)}}));
  return kPolicy;
}

std::vector<FieldRef> every_field() {
  std::vector<FieldRef> refs;
  for (const Field& field : all_fields()) {
    if (field.read == nullptr) continue;
    for (const char* argument : {"", "[0]", "[2]", "[HOME]", "[flags]", "[name]"}) {
      if (*argument != 0 && field.argument == ArgumentUse::kNone) break;
      if (auto ref = parse_field(std::string(field.name) + argument)) refs.push_back(*ref);
    }
  }
  return refs;
}

void check_formats(const outputs::Record& record) {
  using enum outputs::Format;
  for (const outputs::Format format : {kFalco, kOcsf, kEcs, kCef, kText}) {
    const auto document = format_record(format, record, outputs::kMinBodyBytes);
    if (!document) continue;
    const std::string& body = document->body;
    require(body.size() <= outputs::kMinBodyBytes, "a body is too long", body);
    require(body.find('\n') == std::string::npos, "a body has two lines", body);
    is_json(format) ? require_json(body) : require_printable(body);
  }
}

void check_stored_form(const Event& event) {
  struct Copier : EventSink {
    void on_event(const Event& copy) override { encoder.add(copy); }
    RecordEncoder encoder;
  } first, second;
  first.on_event(event);
  must(decode_records(first.encoder.bytes(), event.session, second, {}));
  require_same(first.encoder.bytes(), second.encoder.bytes());
}

// Rules are slow to load, so all inputs share them. Each ends its sessions.
RuleSet& replay_rules() {
  static const std::unique_ptr<RuleSet> kRules = must(RuleSet::load({}));
  return *kRules;
}

class SharedEngine final : EngineListener {
 public:
  static SharedEngine& get() {
    static SharedEngine shared;
    return shared;
  }

  ~SharedEngine() override { must(trail_->close()); }

  Replayed* readers = nullptr;

 private:
  static std::unique_ptr<TrailWriter> small_trail() {
    must(generate_key_files(scratch("live.key")));
    return must(TrailWriter::create({.directory = scratch("live"),
                                     .key_file = scratch("live.key"),
                                     .limits = {.retain_bytes = 8 << 20}}));
  }

  void on_observation(const Observation& observation) override {
    readers->on_observation(observation);
  }
  void on_finding(const Finding& finding) override { readers->on_finding(finding); }

  std::unique_ptr<RuleSet> rules_ = must(RuleSet::load({}));
  std::unique_ptr<TrailWriter> trail_ = small_trail();

 public:
  Engine engine{*rules_, *trail_, *this};
};

}  // namespace

void check_views(const Observation& observation) {
  static const std::vector<FieldRef> kFields = every_field();
  std::string text;
  append_flat_event(text, observation, kFields);
  require_json(text);
  text.clear();
  append_flat_event(text, observation);
  require_json(text);
  is_accepted(FlatEventReader().read_json(text));
  text.clear();
  append_event_summary(text, observation);
  require_printable(text);
  check_formats(outputs::EventRecord{observation});
  check_stored_form(*observation.event);
}

void check_views(const Finding& finding, const Observation* cause) {
  std::string json;
  append_json(json, finding);
  // A stored finding's fields are as its trail has them. Only formats are given another's trail.
  if (cause != nullptr) require_json(json);
  check_formats(outputs::FindingRecord{
      finding, cause != nullptr ? &cause->session->header() : nullptr, cause});
}

void play_samples(EventSink& sink) {
  testing::Scene scene(&sink);
  play_busy_day(scene);
}

void for_each_sample(const std::function<void(const Observation&)>& visit) {
  struct Visitor : ObservationSink {
    void on_observation(const Observation& observation) override { (*visit)(observation); }
    const std::function<void(const Observation&)>* visit = nullptr;
  } visitor;
  visitor.visit = &visit;
  testing::Scene scene(nullptr, &visitor);
  play_busy_day(scene);
}

struct Replayed::State {
  bool is_turn_of_views() { return ++turn % kEventsPerView == 0; }

  static const baseline::Model& model() {
    static const auto kModel = baseline::Model::fit(testing::sample_baseline(0, 20));
    return *kModel;
  }

  size_t turn = 0;
  std::set<SessionKey> sessions;
  Judge judge{strict_policy(), [](const Violation&) { return Strength::kNone; }};
  std::unique_ptr<baseline::Profiler> profiler = baseline::Profiler::create();
  std::unique_ptr<baseline::SessionScorer> scorer = model().new_scorer();
  ReportBuilder report = ReportBuilder();
};

Replayed::Replayed(Text input) : state_(new State{.turn = std::hash<Text>()(input)}) {}

Replayed::~Replayed() {
  State& state = *state_;
  std::vector<Finding> ignored;
  for (const SessionKey session : state.sessions) {
    const Event end{.type = EventType::kSessionEnd, .session = session};
    replay_rules().evaluate(SessionTracker().observe(end), ignored);
  }
  State::model().score(state.profiler->profile());
  const Report report = state.report.finish();
  require_json(report_json(report));
  write_report_text(report, {.shows_all = state.turn % 2 == 0},
                    [](Text lines) { require_printable(lines); });
}

void Replayed::on_observation(const Observation& observation) {
  State& state = *state_;
  state.sessions.insert(observation.event->session);
  std::vector<Finding> findings;
  Observation judged = observation;
  state.judge.judge(judged, findings);
  judged.baseline = &state.scorer->score(judged, findings);
  replay_rules().evaluate(judged, findings);
  add_health_findings(judged, findings);
  state.profiler->on_observation(judged);
  state.report.on_observation(judged);
  if (state.is_turn_of_views()) check_views(judged);
  for (const Finding& finding : findings) {
    state.report.on_finding(finding);
    if (state.is_turn_of_views()) check_views(finding, &judged);
  }
}

void Replayed::on_finding(const Finding& finding) {
  state_->profiler->on_finding(finding);
  state_->report.on_finding(finding);
  if (state_->is_turn_of_views()) check_views(finding);
}

Live::Live(Text input) : readers_(input), time_ns_(testing::kSceneStartNs) {
  static uint64_t sessions = 0;
  const SessionHeader header{.id = fmt::format("s{:09}", ++sessions), .workspace = "/work"};
  SharedEngine::get().readers = &readers_;
  on_event({.type = EventType::kSessionStart, .header = &header});
}

Live::~Live() {
  on_event({.type = EventType::kSessionEnd});
  must(SharedEngine::get().engine.tick());
}

void Live::on_event(const Event& event) {
  Event numbered = event;
  numbered.session = kSession;
  numbered.number = ++number_;
  numbered.time_ns = time_ns_ += testing::kSceneTickNs;
  SharedEngine::get().engine.on_event(numbered);
}

}  // namespace saker::fuzz
