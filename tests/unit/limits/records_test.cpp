// The limits of trails, and of the reports and baselines that are made of them.

#include "event/schema/records.h"

#include "baseline/baseline_file.h"
#include "baseline/baseline_text.h"
#include "baseline/generate/need_log.h"
#include "report/builder.h"
#include "report/diff/environment.h"
#include "report/digest/room.h"
#include "report/html/row_writer.h"
#include "report/listing/session_listing.h"
#include "tests/unit/baseline_model/workload.h"
#include "tests/unit/limits/event_counter.h"
#include "tests/unit/limits/harness/limit_cases.h"
#include "tests/unit/trail/sample_trail.h"
#include "trail/checkpoint.h"
#include "trail/keys.h"
#include "trail/restater.h"

namespace saker::testing {
namespace {

std::string decoding_refusal(const auto& record) {
  RecordEncoder encoder;
  encoder.add(record);
  EventCounter seen;
  return refusal_of(decode_records(encoder.bytes(), {}, seen, [](const Finding&) {}));
}

// Writes a session that has only this header, and checks the trail.
std::string writing_refusal(const SampleTrail& trail, const SessionHeader& header) {
  const auto writer = trail.writer();
  writer->on_event({.type = EventType::kSessionStart, .number = 1, .header = &header});
  writer->on_event({.type = EventType::kSessionEnd, .number = 2});
  const Result<TrailTotals> closed = writer->close();
  return closed ? unless(trail.verdict().events == 2, "not verified") : closed.error().message;
}

TrailVerdict verdict_on(size_t count, EventType type) {
  const SampleTrail trail;
  const auto writer = trail.writer();
  SampleSession session(*writer, 1, "a");
  repeat(count, [&](uint32_t nth) {
    session.add({.type = type, .texts = {{{.text = std::to_string(nth), .is_present = true}}}});
  });
  session.end();
  needed(writer->close());
  return trail.verdict();
}

const std::vector<LimitCase> kTrails = {
    {"A block's records, uncompressed", "over the limit",
     [](size_t n) { return writing_refusal(SampleTrail(), {.id = "a", .name = filler(n)}); }},
    {"A block's header", "too long for the trail",
     [](size_t n) { return writing_refusal(SampleTrail(), {.id = filler(n)}); }},
    {"Items of one list in a record", "malformed",
     [](size_t n) { return decoding_refusal(Finding{.tags = std::vector<std::string>(n)}); }},
    {"Labels in a record", "malformed",
     [](size_t n) {
       SessionHeader header;
       repeat(n, [&](uint32_t nth) { header.labels[std::to_string(nth)] = "a"; });
       return decoding_refusal(Event{.type = EventType::kSessionStart, .header = &header});
     }},
    {"Arguments that a new segment repeats", "cut",
     [](size_t n) {
       struct Follower : EventSink {
         void on_event(const Event& event) override { restater.observe(event); }
         Restater restater{size_t{64} << 20U};
       } follower;
       Scene(&follower).exec(kAgentPid, "/a", {"", filler(n - 1)});
       return unless(follower.restater.restate(1, {}, SessionKey{}).records.find(filler(n - 1)) !=
                         std::string::npos,
                     "cut");
     }},
    {"A key's file", "larger than the limit",
     [](size_t n) {
       const SampleTrail trail;
       return refusal_of(read_private_key(
           trail.temp.write("padded", padded(content_of(trail.key_file), n, '\n'))));
     }},
    {"A file for `verify --checkpoint`", "larger than the limit",
     [](size_t n) {
       const SampleTrail trail;
       trail.write_sessions(1);
       return refusal_of(read_saved_checkpoint(trail.temp.write(
           "saved", padded(checkpoint_word(content_of(trail.checkpoint_file)), n))));
     }},
    {"A command that `sessions --json` lists", "cut",
     [](size_t n) {
       const SampleTrail trail;
       writing_refusal(trail, {.id = "a", .command = {filler(n)}});
       SessionListing listing;
       add_sessions({.directory = trail.directory}, listing);
       return unless(!listing.rows.at(0).is_command_cut, "cut");
     }},
    {"Gaps that `verify` lists", "counted",
     [](size_t n) {
       const Absences absences = verdict_on(n, EventType::kGap).absences;
       EXPECT_EQ(absences.gap_count, n);
       return unless(absences.gaps.size() == n, "counted");
     }},
    {"Blind spots that it lists", "more",
     [](size_t n) {
       return unless(!verdict_on(n, EventType::kBlindSpot).has_unlisted_blind_spots, "more");
     }},
};
const LimitTests kTrailsTests("Trails", kTrails);

// The report of a session in /work that does something so many times.
SessionReport report_of(size_t count,
                        const std::function<void(Scene&, ReportBuilder&, uint32_t nth)>& deed) {
  ReportBuilder builder;
  Scene scene(nullptr, &builder);
  const SessionHeader header{.id = "s1", .workspace = "/work"};
  scene.play({.type = EventType::kSessionUpdate, .header = &header});
  repeat(count, [&](uint32_t nth) { deed(scene, builder, nth); });
  return builder.finish().sessions.items.at(0);
}

std::string lists_files(size_t count, bool are_new) {
  const SessionReport report =
      report_of(count, [are_new](Scene& scene, ReportBuilder&, uint32_t nth) {
        const std::string path = fmt::format("/work/src/some/module/file{}.cpp", nth);
        scene.call({.type = EventType::kOpenat,
                    .args = {AT_FDCWD, 0, O_WRONLY | O_CREAT},
                    .texts = {path_argument(path)},
                    .fd = {.kind = FdKind::kFile, .was_created = are_new, .path = path}});
      });
  return unless(report.files.items.size() == count, "unlisted");
}

// Pages as large as the real limits take minutes, so a small limit stands in: this gives the size
// that is as far from it.
constexpr size_t kSmallLimit = 100;
size_t scaled_down(size_t size, size_t limit) {
  return std::clamp(size + kSmallLimit, limit, limit + 2 * kSmallLimit) - limit;
}

struct ScratchPage {
  TempDirectory work;
  html::PageFile file{needed(StagedFile::create(work / "page.html"))};
};

const std::vector<LimitCase> kReports = {
    {"Sessions in a report", "unlisted",
     [](size_t n) {
       ReportBuilder builder;
       repeat(n,
              [&](uint32_t) { Scene(nullptr, &builder).play({.type = EventType::kSessionEnd}); });
       return unless(builder.finish().sessions.items.size() == n, "unlisted");
     }},
    {"Those sessions' commands", "cut",
     [](size_t n) {
       const SessionHeader header{.id = "s1", .command = {filler(size_t{1} << 16U)}};
       ReportBuilder builder;
       repeat(n >> 16U, [&](uint32_t) {
         Scene scene(nullptr, &builder);
         scene.play({.type = EventType::kSessionUpdate, .header = &header});
         scene.play({.type = EventType::kSessionEnd});
       });
       return unless(builder.finish().sessions.items.back().header.command == header.command,
                     "cut");
     }},
    {"Steps in a report", "unlisted",
     [](size_t n) {
       const SessionReport report = report_of(n, [](Scene& scene, ReportBuilder&, uint32_t nth) {
         scene.spawn(kAgentPid, kAgentPid + 1 + nth, "/bin/ls", {"ls"});
         scene.exit(kAgentPid + 1 + nth);
       });
       return unless(report.steps.items.size() >= n, "unlisted");
     }},
    {"New files in the workspace", "unlisted", [](size_t n) { return lists_files(n, true); }},
    {"Changed files in the workspace", "unlisted", [](size_t n) { return lists_files(n, false); }},
    {"Cases of one rule, each a step and target", "unlisted",
     [](size_t n) {
       const SessionReport report =
           report_of(n, [](Scene& scene, ReportBuilder& builder, uint32_t nth) {
             const std::string path = fmt::format("/work/{}", nth);
             builder.on_finding({.session_id = "s1",
                                 .event_number = scene.open(kAgentPid, path, path).event->number,
                                 .rule = "r",
                                 .message = path});
           });
       return unless(report.findings.items.at(0).cases.items.size() == n, "unlisted");
     }},
    {"Further commands credited with a file, connection or program that two have touched", "last",
     [](size_t n) {
       digest::Room room;
       digest::Share share(room);
       Sightings seen;
       Scene scene;
       const Observation& call = scene.look_at(kAgentPid);
       repeat(n + 2, [&](uint32_t step) { share.note(seen, call, {.step = step}, Risk::kHigh); });
       return unless(seen.origins.size() == n + 2, "last");
     }},
    {"A command, claim or message in a report", "cut",
     [](size_t n) {
       const SessionReport report = report_of(1, [n](Scene&, ReportBuilder& builder, uint32_t) {
         builder.on_finding({.session_id = "s1", .rule = "r", .message = filler(n)});
       });
       return unless(report.findings.items.at(0).cases.items.at(0).message == filler(n), "cut");
     }},
    {"Events in a page", "left out",
     [](size_t n) {
       html::Budget budget;
       for (size_t nth = 0; nth < n; ++nth) budget.count(1, html::Tier::kPlain);
       budget.allot(HtmlLimits().events);
       for (size_t nth = 0; nth < n; ++nth) budget.offer(1, html::Tier::kPlain);
       return unless(budget.left_out(html::Tier::kPlain) == 0, "left out");
     }},
    {"Processes in a page", "left out",
     [](size_t n) {
       ScratchPage page;
       html::RowWriter writer(page.file, {}, {.processes = kSmallLimit});
       Scene scene(nullptr, &writer);
       const size_t count = scaled_down(n, HtmlLimits().processes);
       repeat(count - 1, [&](uint32_t nth) { scene.fork(kAgentPid, kAgentPid + 1 + nth); });
       writer.finish();
       needed(page.file.publish());
       // Row 0 stands for no process.
       return unless(content_of(page.work / "page.html")
                             .find(fmt::format(R"("processes" data-rows="{}")", count + 1)) !=
                         std::string::npos,
                     "left out");
     }},
    {"One text in a page", "shortened",
     [](size_t n) {
       ScratchPage page;
       html::TextTable texts(page.file, HtmlLimits().text_bytes);
       texts.add(filler(n));
       return unless(texts.shortened() == 0, "shortened");
     }},
    {"All text in a page", "shortened",
     [](size_t n) {
       ScratchPage page;
       html::TextTable texts(page.file, kSmallLimit);
       texts.add(filler(scaled_down(n, HtmlLimits().text_bytes) - 1));
       texts.add(filler(1000));
       return unless(texts.shortened() == 0, "shortened");
     }},
    {"Paths of 56 bytes in one aspect, which holds 8 MiB", "a sample",
     [](size_t n) {
       FactSet facts;
       repeat(n, [&](uint32_t nth) { facts.add(padded(std::to_string(nth), 56)); });
       return unless(!facts.is_sample(), "a sample");
     }},
    {"Executables whose hashes are compared", "not compared",
     [](size_t n) {
       Profile profile;
       const Generaliser generaliser;
       EnvironmentReader reader(profile, generaliser);
       Scene scene;
       repeat(n, [&](uint32_t nth) {
         reader.on_observation(scene.exec(kAgentPid,
                                          fmt::format("/bin/{}/{}", nth / 100, nth % 100), {"a"},
                                          {.sha256 = "hash"}));
       });
       return unless(profile.program_hashes.size() == n, "not compared");
     }},
};
const LimitTests kReportsTests("Reports", kReports);

// Each session has the same facts, which a file holds once.
baseline::Baseline baseline_of(size_t sessions, size_t facts, size_t fact_bytes) {
  baseline::SessionProfile session;
  repeat(facts, [&](uint32_t nth) {
    session.facts.push_back(
        {baseline::FactKind::kRead, padded(fmt::format("/{:06}", nth), fact_bytes, 'x')});
  });
  baseline::Baseline all;
  repeat(sessions, [&](uint32_t nth) {
    session.id = std::to_string(nth);
    session.start_ns = nth;
    all.add(session);
  });
  return all;
}

std::string saving_refusal(const baseline::Baseline& all) {
  const TempDirectory work;
  const Result<> saved = save_baseline(all, work / "a.baseline");
  return saved ? refusal_of(baseline::load_baseline(work / "a.baseline")) : saved.error().message;
}

const std::vector<LimitCase> kBaselines = {
    {"Sessions in a baseline", "dropped",
     [](size_t n) { return unless(baseline_of(n, 1, 10).sessions.size() == n, "dropped"); }},
    {"Facts of one session", "4000 different things",
     [](size_t n) {
       baseline::Play play;
       play.connect("192.0.2.1", 1);
       const size_t others = play.profiler->profile().facts.size();
       repeat(n - others, [&](uint32_t nth) { play.connect("192.0.2.1", 1000 + nth); });
       play.end();
       return play.profiler->flaw();
     }},
    {"A baseline's file", "limit of 64 MiB",
     [](size_t n) { return saving_refusal(baseline_of(1, 1000, n / 1000)); }},
    {"A baseline's facts, in memory", "1024 MiB in memory",
     [](size_t n) { return saving_refusal(baseline_of(1000, 1, n / 1000)); }, 3072,
     Runs::kOnlyWhenLong},
    {"Distinct entries of one session", "left out",
     [](size_t n) {
       baseline::generate::NeedLog log;
       repeat(n, [&](uint32_t nth) {
         log.note(baseline::generate::Use::kRead, padded(std::to_string(nth), 48));
       });
       return unless(!log.is_full(), "left out");
     }},
    {"What all the sessions need", "fit in 256 MiB",
     [](size_t n) {
       baseline::generate::Evidence evidence;
       Result<> last;
       repeat(n >> 20U, [&](uint32_t nth) {
         last = evidence.add(
             {.users = {{{.text = padded(std::to_string(nth), size_t{1} << 20U)}, {}}}});
       });
       return refusal_of(last);
     }},
};
const LimitTests kBaselinesTests("Baselines", kBaselines);

}  // namespace
}  // namespace saker::testing
