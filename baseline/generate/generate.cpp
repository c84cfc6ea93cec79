#include "baseline/generate/generate.h"

#include <algorithm>

#include "baseline/generate/draft.h"
#include "baseline/generate/need_finder.h"
#include "baseline/generate/seccomp_profile.h"
#include "policy/load/entries.h"
#include "policy/placement.h"
#include "sessions/flat_event_reader.h"
#include "sys/text_style.h"

namespace saker::baseline::generate {
namespace {

constexpr size_t kManySessions = 5;
constexpr size_t kEnoughSessions = 20;
constexpr size_t kMaxNotedSessions = 5;

struct Harvest {
  Evidence evidence;
  Result<> status;
  std::set<std::string> ids;
  std::map<std::string, std::string> left_out;  // the reasons, by session
  std::set<std::string> images;                 // of the daemon's sessions; "" without one
  size_t others = 0;
};

class Listener final : public SessionListener {
 public:
  Listener(const Options& options, Harvest& harvest)
      : options_(options), harvest_(harvest), finder_(options.variables) {}

  void on_observation(const Observation& observation) override {
    finder_.on_observation(observation);
  }

  // An earlier policy's denials are no flaw: they grant nothing.
  void on_finding(const Finding& finding) override {
    const bool was_stopped = finding.action != Action::kAlert && finding.action != Action::kDeny;
    const bool is_serious =
        finding.kind == FindingKind::kRule && finding.priority <= Priority::kWarning;
    if (!flaw_.empty() || !(was_stopped || is_serious) ||
        std::ranges::count(options_.accepted_rules, finding.rule) != 0) {
      return;
    }
    flaw_ = fmt::format("it has a {} finding: {}", name_of(finding.priority), finding.rule);
  }

  void on_end(const RecordedSession& session) override {
    const SessionHeader& header = session.header;
    if (!harvest_.status ||
        (header.id != kUnnamedSession && !harvest_.ids.insert(header.id).second))
      return;
    if (workload_of(header, fields_of(options_.match)).value_or(Workload()) != options_.match) {
      ++harvest_.others;
    } else if (std::string flaw = flaw_of(session); !flaw.empty()) {
      harvest_.left_out[header.id] = std::move(flaw);
    } else {
      harvest_.status = harvest_.evidence.add(finder_.needs());
      if (header.workspace.empty() && header.id != kUnnamedSession)
        harvest_.images.insert(header.container.image);
    }
  }

 private:
  std::string flaw_of(const RecordedSession& session) const {
    if (!flaw_.empty()) return flaw_;
    if (!session.lack.empty()) return session.lack;
    if (finder_.has_overflowed()) return "it used more files and peers than can be kept";
    if (options_.format == Format::kSeccomp && finder_.needs().counted_calls.none()) {
      return "its system calls were not counted";
    }
    return {};
  }

  const Options& options_;
  Harvest& harvest_;
  NeedFinder finder_;
  std::string flaw_;
};

Layout layout_of(const Evidence& evidence) {
  Layout layout;
  for (const auto& [need, tally] : evidence.of(Use::kWall)) layout.add_wall(need.text);
  for (const auto& [need, tally] : evidence.of(Use::kAnyHome)) {
    layout.add_home(need.text);
    if (need.text == kHome || evidence.is_shared(tally)) layout.guard_home(need.text);
  }
  return layout;
}

void draft_calls(const Evidence& evidence, Draft& draft) {
  for (const std::string_view name : dangerous_calls()) {
    const Tally& users = evidence.tally_of(Use::kCall, name);
    const auto members = policy_load::parse_syscall({.entry = std::string(name)}).value();
    const bool was_watched = std::ranges::any_of(members, [&](const SyscallClause& member) {
      return !evidence.unrecorded_calls[index_of(member.type)];
    });
    if (evidence.is_shared(users) || !was_watched) continue;
    draft.closed_calls.push_back({std::string(name), {}, "dangerous, and not needed"});
    if (users.sessions.empty()) continue;
    draft.withheld.push_back({"syscalls.deny", {std::string(name), users, kTooRare}});
  }
}

Draft draft_of(const Evidence& evidence) {
  const Layout layout = layout_of(evidence);
  Draft draft;
  draft_network(evidence, layout, draft);
  draft_programs(evidence, layout, draft);
  draft_files(evidence, layout, draft);
  draft_calls(evidence, draft);
  for (const auto& [need, tally] : evidence.of(Use::kUnsettled)) {
    draft.withheld.push_back({"", {need.text, tally, ""}});
  }
  return draft;
}

std::vector<std::string> notes_on(const Harvest& harvest, const Options& options) {
  std::vector<std::string> notes;
  for (const auto& [id, reason] : harvest.left_out) {
    if (notes.size() == kMaxNotedSessions) break;
    notes.push_back(fmt::format("Left out session {}: {}.", id, reason));
  }
  if (const size_t more = harvest.left_out.size() - notes.size(); more > 0) {
    notes.push_back(fmt::format("Left out {}.", counted(more, "more session")));
  }
  if (!harvest.images.empty()) {
    notes.emplace_back(
        "Add a `match` before you give it to the daemon, or it holds for every session.");
  }
  if (!options.variables.workspace.empty() || !options.variables.home.empty()) {
    notes.emplace_back("Wherever it is used, set the variables that were given with --var.");
  }
  return notes;
}

Result<> check_loads(const std::string& text) {
  constexpr const char* kName = "generated.yaml";
  PolicyTexts texts{{kName, text}};
  const Result<Policy> policy = load_spelled_policy(
      {.source = kName, .variables = {{"WORKSPACE", "/w"}, {"HOME", "/h"}}}, texts);
  if (policy) return {};
  return fail("the policy would not load: {}; give the sessions of one workload, with --match",
              policy.error().message);
}

void warn_of_reading(const Harvest& harvest, const ReadingSummary& summary,
                     std::vector<std::string>& warnings) {
  warnings = summary.warnings();
  for (const auto& [id, reason] : harvest.left_out) {
    warnings.push_back(fmt::format("left out session {}: {}", id, reason));
  }
  if (harvest.others > 0) {
    warnings.push_back(fmt::format("left out {} that --match does not select",
                                   counted(harvest.others, "session")));
  }
  if (summary.foreign_trails > 0) {
    warnings.push_back(
        fmt::format("warning: a key other than this host's signed {}; name the signers that you "
                    "trust with --key",
                    counted(summary.foreign_trails, "trail")));
  }
  if (summary.json_sources > 0) {
    warnings.emplace_back(
        "warning: JSON events hold no findings or signatures, so none were checked");
  }
  if (harvest.images.size() > 1) {
    warnings.push_back(fmt::format("warning: the sessions are of {} images; --match selects one",
                                   harvest.images.size()));
  }
  if (harvest.evidence.sessions > 0 && harvest.evidence.sessions < kEnoughSessions) {
    warnings.push_back(fmt::format(
        "warning: work that varies needs about {} sessions, or new ones will be denied things",
        kEnoughSessions));
  }
}

}  // namespace

Result<Generated> generate(std::span<const std::string> sources, const Options& options,
                           std::vector<std::string>& warnings) {
  SAKER_TRY(workload_of({}, fields_of(options.match)));
  Harvest harvest;
  SAKER_LET(summary, read_sessions(sources, options.reading,
                                   [&] { return std::make_unique<Listener>(options, harvest); }));
  SAKER_TRY(harvest.status);
  warn_of_reading(harvest, summary, warnings);
  Evidence& evidence = harvest.evidence;
  if (evidence.sessions == 0) {
    return fail("no session to generate from; give trails of ordinary, finished work{}",
                harvest.left_out.empty() ? "" : ", or excuse a rule's findings with --accept RULE");
  }
  if (options.min_sessions > evidence.sessions) {
    return fail("--min-sessions is {}, but only {} can be used; lower it", options.min_sessions,
                counted(evidence.sessions, "session"));
  }
  evidence.min_sessions = evidence.sessions < kManySessions ? 1 : 2;
  if (options.min_sessions != 0) evidence.min_sessions = options.min_sessions;
  if (options.format == Format::kSeccomp) {
    SAKER_LET(profile, seccomp_profile(evidence, warnings));
    return Generated{std::move(profile), evidence.sessions};
  }
  const Draft draft = draft_of(evidence);
  std::string text = policy_text(draft, evidence, notes_on(harvest, options));
  SAKER_TRY(check_loads(text));
  return Generated{std::move(text), evidence.sessions, draft.withheld.size()};
}

}  // namespace saker::baseline::generate
