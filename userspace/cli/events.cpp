#include <unistd.h>

#include <ctime>
#include <memory>

#include "cli/commands.h"
#include "cli/streamed_output.h"
#include "detect/rule_set.h"
#include "event/arena_text.h"
#include "event/event_summary.h"
#include "event/flat_event.h"
#include "event/time_text.h"
#include "sources/replay/record_gaps.h"
#include "sources/replay/replay_source.h"
#include "sys/escape.h"
#include "sys/text_style.h"

namespace saker {
namespace {

struct EventsArguments {
  std::string trail;
  std::string session;
  std::string filter;
  std::vector<std::string> fields;
  std::string since;
  std::string until;
  bool follow = false;
  bool json = false;
  bool all = false;
};

struct Selection {
  std::unique_ptr<Filter> filter;
  int64_t since_ns = INT64_MIN;
  int64_t until_ns = INT64_MAX;
  std::vector<FieldRef> fields;
};

Result<int64_t> parse_limit(std::string_view option, const std::string& text, int64_t if_empty) {
  if (text.empty()) return if_empty;
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  const std::optional<int64_t> time =
      parse_moment(text, now.tv_sec * kNanosPerSecond + now.tv_nsec);
  if (time) return *time;
  return fail(
      "{} cannot be '{}'; write a time such as 14:30, 2026-01-02, 2026-01-02T14:30:00Z, or an age "
      "such as 10m",
      option, text);
}

// A comma inside brackets belongs to the field's argument.
Result<> add_fields(std::string_view list, std::vector<FieldRef>& fields) {
  bool is_in_brackets = false;
  size_t start = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i < list.size() && (list[i] == '[' || list[i] == ']')) is_in_brackets = list[i] == '[';
    if (i < list.size() && (list[i] != ',' || is_in_brackets)) continue;
    std::string_view name = list.substr(start, i - start);
    start = i + 1;
    name.remove_prefix(std::min(name.size(), name.find_first_not_of(" %")));
    name = name.substr(0, name.find_last_not_of(' ') + 1);
    if (name.empty())
      return fail("--fields has an empty name; write a list such as proc.name,fd.name");
    Result<FieldRef> ref = parse_field(name);
    if (!ref) return fail("--fields: {}", ref.error().message);
    if (std::ranges::find(fields, ref->spelling, &FieldRef::spelling) == fields.end()) {
      fields.push_back(std::move(*ref));
    }
  }
  return {};
}

Result<Selection> select(const EventsArguments& arguments) {
  SAKER_LET(since_ns, parse_limit("--since", arguments.since, INT64_MIN));
  SAKER_LET(until_ns, parse_limit("--until", arguments.until, INT64_MAX));
  if (since_ns > until_ns) return fail("--since is later than --until; swap them");
  Selection selection{.since_ns = since_ns, .until_ns = until_ns};
  for (const std::string& list : arguments.fields) SAKER_TRY(add_fields(list, selection.fields));
  if (!arguments.filter.empty()) {
    SAKER_LET(filter, Filter::compile(arguments.filter));
    selection.filter = std::move(filter);
  }
  return selection;
}

class EventPrinter : public ObservationSink {
 public:
  EventPrinter(const EventsArguments& arguments, Selection& selection, StreamedOutput& output)
      : arguments_(arguments), selection_(selection), output_(output) {}

  void on_observation(const Observation& observation) override {
    if (observation.event->type == EventType::kSessionStart) ++sessions_;
    if (is_selected(observation)) {
      append(output_.buffer(), observation);
      output_.buffer() += '\n';
      output_.commit();
    }
    gaps_.on_observation(observation);
  }

  void finish() { gaps_.finish(); }

 private:
  bool is_selected(const Observation& observation) {
    const Event& event = *observation.event;
    return (arguments_.all || describe(event.type).category != EventCategory::kBookkeeping) &&
           event.time_ns >= selection_.since_ns && event.time_ns <= selection_.until_ns &&
           (!selection_.filter || selection_.filter->matches(observation));
  }

  void append(std::string& out, const Observation& observation) {
    if (selection_.fields.empty()) {
      arguments_.json ? append_flat_event(out, observation) : append_line(out, observation);
    } else if (arguments_.json) {
      append_flat_event(out, observation, selection_.fields);
    } else {
      append_columns(out, observation);
    }
  }

  void append_columns(std::string& out, const Observation& observation) {
    for (const FieldRef& ref : selection_.fields) {
      if (&ref != selection_.fields.data()) out += '\t';
      scratch_.clear();
      append_text(scratch_, printed_value(ref, observation));
      append_for_terminal(out, scratch_);
    }
  }

  void append_line(std::string& out, const Observation& observation) {
    constexpr size_t kTimeBytes = 15;  // to the microsecond
    const Event& event = *observation.event;
    Arena& arena = *observation.arena;
    TimeBuffer buffer;
    column(out, Ink::kDim, format_time_of_day(event.time_ns, buffer).substr(0, kTimeBytes), 0);
    if (sessions_ > 1) column(out, Ink::kDim, observation.session->header().id, 0);
    const std::string_view name = text_of(arena, read_field(name_, observation));
    const std::string_view process = concat(arena, {name, "[", decimal(arena, event.pid), "]"});
    column(out, Ink::kCyan, event.pid == 0 ? "-" : process, 18);
    const bool is_bad = event.result < 0 || event.type == EventType::kLoss;
    column(out, is_bad ? Ink::kYellow : Ink::kBold, text_of(arena, read_field(type_, observation)),
           9);
    append_event_summary(out, observation);
    out.erase(out.find_last_not_of(' ') + 1);
  }

  void column(std::string& out, Ink ink, std::string_view text, size_t width) {
    scratch_.clear();
    append_for_terminal(scratch_, text);
    if (style_.has_colour) {
      out += style_.paint(ink, scratch_);
    } else {
      out += scratch_;
    }
    out.append(1 + width - std::min(width, scratch_.size()), ' ');
  }

  const EventsArguments& arguments_;
  Selection& selection_;
  StreamedOutput& output_;
  RecordGaps gaps_{[this](const std::string& line) { output_.warn(line); }};
  TextStyle style_ = TextStyle::of(STDOUT_FILENO);
  FieldRef name_ = parse_field("proc.name").value();
  FieldRef type_ = parse_field("evt.type").value();
  std::string scratch_;
  size_t sessions_ = 0;
};

Result<int> print_events(const EventsArguments& arguments) {
  SAKER_LET(selection, select(arguments));
  StreamedOutput output;
  EventPrinter printer(arguments, selection, output);
  const ReplayOptions options{.session_id = arguments.session,
                              .follow = arguments.follow,
                              .on_idle = [&] { output.flush(); }};
  SAKER_TRY(replay(arguments.trail, printer, options));
  printer.finish();
  return kExitSuccess;
}

}  // namespace

void add_events_command(Command& root) {
  const auto arguments = std::make_shared<EventsArguments>();
  root.subcommand("events", "Show what a session did",
                  "saker events last --filter 'evt.is_open_write=true' --fields proc.name,fd.name")
      .argument("TRAIL", arguments->trail,
                "A trail's directory, a session id, `last`, or JSON events (a file or -)")
      .option("--session", "ID", arguments->session, "Only this session")
      .option("--filter", "CONDITION", arguments->filter, "Only events that match, as in a rule")
      .repeated_option("--fields", "A,B", arguments->fields,
                       "Print these fields, separated by tabs; `saker rules fields` lists them")
      .option("--since", "T", arguments->since, "From this time (14:30, RFC 3339) or age (10m)")
      .option("--until", "T", arguments->until, "Up to this time or age")
      .flag("-f,--follow", arguments->follow, "Go on printing until the session ends")
      .flag("--json", arguments->json, "Print one flat JSON object per event")
      .flag("--all", arguments->all, "Include the bookkeeping that feeds the process tree")
      .runs([arguments] { return print_events(*arguments); });
}

}  // namespace saker
