#include "baseline/baseline_text.h"
#include "baseline/generate/generate.h"
#include "baseline/learner.h"
#include "event/arena_text.h"
#include "event/flat_event.h"
#include "event/schema/records.h"
#include "report/builder.h"
#include "report/diff/difference.h"
#include "report/html/html_report.h"
#include "report/listing/event_listing.h"
#include "report/listing/session_listing.h"
#include "sessions/session_tracker.h"
#include "sources/replay/replay_source.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/forged_trail.h"
#include "tests/fuzz/harness/scratch.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/support/locations.h"
#include "trail/block_builder.h"
#include "trail/block_scanner.h"
#include "trail/extract/extract_writer.h"
#include "trail/extract/layout.h"

namespace saker::fuzz {
namespace {

constexpr const char* kStoredTrails = "tests/data/trail-v1";

void run_records(Text input) {
  struct Tracking : EventSink {
    explicit Tracking(Text input) : readers(input) {}
    void on_event(const Event& event) override { readers.on_observation(tracker.observe(event)); }
    SessionTracker tracker;
    Replayed readers;
  } tracking(input);
  is_accepted(decode_records(
      input, {}, tracking, [&](const Finding& finding) { tracking.readers.on_finding(finding); }));
}

// Each has the start of the busy day, a few of its later events, a finding and an end.
std::vector<NewBlock> sample_blocks() {
  constexpr uint64_t kStart = 4;
  constexpr uint64_t kRun = 4;
  struct Cutter : EventSink {
    void on_event(const Event& event) override {
      if (event.image != nullptr && event.image->arguments.size() > 100) return;
      for (uint64_t run = 0; run < runs.size(); ++run) {
        if (event.number <= kStart || (event.number - kStart - 1) / kRun == run)
          runs[run].add(event);
      }
    }
    std::array<BlockBuilder, 9> runs;
  } cutter;
  play_samples(cutter);
  std::vector<NewBlock> blocks;
  for (BlockBuilder& run : cutter.runs) {
    run.add(Finding{.session_id = "s1",
                    .event_number = kStart,
                    .rule = "Rule",
                    .tags = {"T1059"},
                    .message = "message",
                    .output_fields = {{"proc.pid", "100"}, {"fd.name", "\"/a\""}}});
    run.add(Event{.type = EventType::kSessionEnd, .number = 50});
    blocks.push_back(run.take({.session = 1, .session_id = "s1"}, 50));
  }
  return blocks;
}

// Calls `visit` with the scanner, each block of the stored trail, and its records.
void visit_stored_blocks(const auto& visit) {
  const std::string path = testing::source_directory() / kStoredTrails / "trail";
  BlockScanner scanner = must(BlockScanner::open(must(open_trail(path))));
  while (const std::optional<Block> block = must(scanner.next())) {
    visit(scanner, block->header, must(scanner.read_records(*block)));
  }
}

Texts record_seeds() {
  Texts seeds;
  for (const NewBlock& block : sample_blocks()) seeds.push_back(block.records);
  visit_stored_blocks([&](const BlockScanner&, const BlockHeader&, Text records) {
    if (!records.empty()) seeds.emplace_back(records);
  });
  return seeds;
}

void list_trail(const std::string& trail, const std::string& session) {
  SessionListing sessions;
  add_sessions({trail}, sessions);
  require_printable(session_table(sessions.rows, {}));
  for (const SessionRow& row : sessions.rows) require_json(session_json(row));
  is_accepted(list_events(
      {.source = trail,
       .session_id = session,
       .filter = must(Filter::compile("proc.name=sh or evt.type in (connect, openat)"))},
      {.on_line = [](Text line) { require_printable(line); }, .on_warning = [](Text) {}}));
}

void report_on_trail(const std::string& trail, const std::string& session) {
  ReportBuilder builder;
  const auto on_finding = [&](const Finding& finding) { builder.on_finding(finding); };
  is_accepted(replay(trail, builder, {.session_id = session, .on_finding = on_finding}));
  is_accepted(write_html_report(builder.finish(), {trail, scratch("report.html")}));
  const Result<Profile> profile = read_profile({trail, session});
  if (!is_accepted(profile)) return;
  const Profile other;
  require_printable(difference_text(compare_profiles(*profile, other), {}));
  require_json(difference_json(compare_profiles(other, *profile)));
}

void learn_from_trail(const std::string& trail, const std::string& /*session*/) {
  const Result<baseline::Learnt> learnt = baseline::learn({&trail, 1}, {});
  if (is_accepted(learnt))
    must(baseline::parse_baseline(must(baseline_text(learnt->baseline)), "b"));
  using enum baseline::generate::Format;
  for (const auto format : {kSaker, kSeccomp}) {
    Texts warnings;
    const auto made = baseline::generate::generate({&trail, 1}, {format}, warnings);
    if (is_accepted(made))
      format == kSeccomp ? require_json(made->text) : require_printable(made->text);
  }
}

void extract_from_trail(const std::string& trail, const std::string& session) {
  is_accepted(verify_trail(trail, {}, {}, session));
  is_accepted(write_extract({trail, session, scratch("extract")}));
  remove_scratch("extract");
}

// The input's hash chooses one of the commands, as all of them together are slow.
void use_trail(Text input, const std::string& trail) {
  const Result<Checkpoint> outside = read_saved_checkpoint(trail + "/early");
  is_accepted(verify_trail(trail, outside ? std::optional(*outside) : std::nullopt));
  struct FirstSession : ObservationSink {
    void on_observation(const Observation& seen) override {
      if (id.empty()) id = seen.session->header().id;
    }
    std::string id;
  } first;
  is_accepted(replay(trail, first));
  constexpr std::array kUses = {list_trail, report_on_trail, learn_from_trail, extract_from_trail};
  kUses[std::hash<Text>()(input) % kUses.size()](trail, first.id);
}

void run_blocks(Text input) {
  forge_trail("trail", Pieces(input));
  use_trail(input, scratch("trail"));
}

Texts block_seeds() {
  const auto bare = [](const BlockHeader& header) {
    return block_piece(encode_block_header(header), {});
  };
  Texts seeds;
  for (const NewBlock& block : sample_blocks()) {
    seeds.push_back(
        join_pieces({bare({.segment_start = SegmentStart{kTrailFormatVersion, "origin"}}),
                     block_piece(encode_block_header(block.header), block.records),
                     bare({.session = 1, .session_id = "s1", .seal = Seal{}}),
                     bare({.segment_end = SegmentEnd{}})}));
  }
  std::vector<Texts> tails;  // from each segment to the end
  visit_stored_blocks([&](const BlockScanner& scanner, const BlockHeader& header, Text records) {
    if (header.segment_start) tails.emplace_back();
    for (Texts& tail : tails) tail.push_back(block_piece(scanner.header_bytes(), records));
  });
  for (const Texts& tail : tails) seeds.push_back(join_pieces(tail));
  return seeds;
}

// Each piece is a file, after a line with its name.
void run_files(Text input) {
  remove_scratch("trail");
  write_scratch("trail/lock", "");
  for (Text file : Pieces(input)) {
    const Text name = take_until(file, '\n');
    const bool is_plain = name.size() < 40 && name.find_first_of(Text("/\0", 2)) == Text::npos;
    if (is_plain && name.size() > 2) write_scratch("trail/" + std::string(name), file);
  }
  use_trail(input, scratch("trail"));
}

Texts file_seeds() {
  Texts seeds;
  for (const char* trail : {"/trail/", "/extract/"}) {
    const std::string folder = kStoredTrails + std::string(trail);
    Texts files = {"early\n" + contents_of({folder + "../early.checkpoint"})[0]};
    Texts names = must(must(open_trail(testing::source_directory() / folder)).list());
    std::ranges::sort(names);
    for (const std::string& name : names)
      files.push_back(name + "\n" + contents_of({folder + name})[0]);
    seeds.push_back(join_pieces(files));
  }
  return seeds;
}

void run_checkpoint(Text input) {
  static const PrivateKey kKey = must(PrivateKey::generate());
  if (const std::optional<Checkpoint> checkpoint = Checkpoint::parse(input)) {
    require(!checkpoint->is_signed_by(kKey.public_key()), "it has a signature that nobody made");
    require(find_checkpoints(checkpoint_word(input)).size() == 1, "its word is not found");
  }
  is_accepted(read_saved_checkpoint(write_scratch("saved", input)));
  if (const auto key = PublicKey::parse(input))
    require(PublicKey::parse(key->text()) == key, "key");
  is_accepted(PrivateKey::parse(input, "key"));
  with_hidden_run({}, input);
}

Texts checkpoint_seeds() {
  const std::string folder = kStoredTrails;
  const Texts notes = contents_of({folder + "/early.checkpoint", folder + "/trail/checkpoint"});
  const std::string key = contents_of({folder + "/old.pub"})[0];
  return notes + Texts{R"({"note":")" + checkpoint_word(notes[0]) + "\"}",
                       key.substr(0, key.find('\n')), "PRIVATE+KEY+" + key};
}

void run_json_lines(Text input) {
  Replayed readers(input);
  is_accepted(replay(write_scratch("events.jsonl", input), readers));
}

Texts json_line_seeds() {
  Texts seeds =
      literals_in({"tests/unit/sessions", "tests/unit/cli", "tests/unit/detect"}, "evt.type");
  std::erase_if(seeds, [](Text text) { return !text.starts_with('{'); });
  for (std::string& seed : seeds) std::ranges::replace(seed, '\'', '"');
  std::string last;
  for_each_sample([&](const Observation& seen) {
    std::string line;
    append_flat_event(line, seen);
    if (line.size() < 3000) seeds.push_back(std::exchange(last, line + "\n") + line);
  });
  return seeds;
}

}  // namespace

Target trail_target() {
  const Texts words = {"userspace/report/path_kinds.cpp", "userspace/sessions", "baseline/facts"};
  return {
      {"records", run_records, record_seeds, words, false, 0},
      {"blocks", run_blocks, block_seeds, words, true, 0},
      {"files", run_files, file_seeds, {"userspace/trail"}, true},
      {"checkpoint", run_checkpoint, checkpoint_seeds, {"userspace/trail"}},
      {"json-lines", run_json_lines, json_line_seeds, {"userspace/event", "userspace/sessions"}}};
}

}  // namespace saker::fuzz
