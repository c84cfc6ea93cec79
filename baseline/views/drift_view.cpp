#include "baseline/views/drift_view.h"

#include "sys/escape.h"
#include "sys/json_object.h"

namespace saker::baseline {
namespace {

using Text = std::string_view;

constexpr size_t kShownOfEachKind = 5;

Text direction_of(const FrequencyChange& change, const Drift& drift) {
  if (change.before == 0) return "appeared";
  if (change.after == 0) return "vanished";
  const bool rose = change.after * drift.before_sessions > change.before * drift.after_sessions;
  return rose ? "rose" : "fell";
}

Text direction_of(const LevelChange& change) {
  return change.after > change.before ? "rose" : "fell";
}

// Abridges each kind apart, so that files do not crowd out a host. One kind's lines come together.
class Section {
 public:
  Section(Text title, const ViewOptions& options) : title_(title), options_(options) {}

  void add(Text kind, Text before, Text after, Text what) {
    if (kind != kind_) of_kind_ = 0;
    kind_ = kind;
    if (++of_kind_ > kShownOfEachKind && !options_.shows_all) {
      ++hidden_;
      return;
    }
    lines_ +=
        fmt::format("  {:>9} -> {:<9}  {:<11}  {}\n", before, after, kind, for_terminal(what));
  }

  std::string text() const {
    if (lines_.empty()) return {};
    const std::string rest =
        hidden_ == 0 ? "" : fmt::format("  and {} more, which --all lists\n", with_commas(hidden_));
    return fmt::format("\n{}\n{}{}", options_.style.paint(Ink::kBold, title_), lines_, rest);
  }

 private:
  Text title_;
  const ViewOptions& options_;
  std::string lines_;
  Text kind_;
  size_t of_kind_ = 0;
  size_t hidden_ = 0;
};

std::string frequency_section(Text title, Text direction, std::span<const FrequencyChange> changes,
                              const Drift& drift, const ViewOptions& options) {
  Section section(title, options);
  for (const FrequencyChange& change : changes) {
    if (direction_of(change, drift) != direction) continue;
    section.add(change.kind, fmt::format("{}/{}", change.before, drift.before_sessions),
                fmt::format("{}/{}", change.after, drift.after_sessions), change.what);
  }
  return section.text();
}

std::string level_sections(const Drift& drift, const ViewOptions& options) {
  Section mix("Share of a session's system calls (median)", options);
  Section measures("Totals and rates (median)", options);
  for (const LevelChange& change : drift.levels) {
    if (change.kind == LevelChange::Kind::kSyscallShare) {
      mix.add("syscall", percent_text(change.before), percent_text(change.after), change.what);
    } else {
      measures.add("measure", fmt::format("{}", change.before), fmt::format("{}", change.after),
                   change.what);
    }
  }
  return mix.text() + measures.text();
}

std::string verdict_of(const Drift& drift) {
  if (drift.has_drifted()) {
    return "Drift: " + counted(drift.frequencies.size() + drift.levels.size(), "change");
  }
  return drift.is_too_small ? "Too few sessions to tell drift from chance" : "No drift";
}

std::string number_json(double number) { return fmt::format("{:.6g}", number); }

}  // namespace

std::string drift_text(const Drift& drift, const ViewOptions& options) {
  std::string out =
      fmt::format("{} ({} before, {} after)\n", options.style.paint(Ink::kBold, verdict_of(drift)),
                  counted(drift.before_sessions, "session"), with_commas(drift.after_sessions));
  for (const std::string& note : drift.notes) out += "Note: " + for_terminal(note) + '\n';
  out += frequency_section("Appeared", "appeared", drift.frequencies, drift, options);
  out += frequency_section("Vanished", "vanished", drift.frequencies, drift, options);
  out += frequency_section("In more sessions", "rose", drift.frequencies, drift, options);
  out += frequency_section("In fewer sessions", "fell", drift.frequencies, drift, options);
  out += level_sections(drift, options);
  return out + frequency_section("Seen only after, but too seldom to call drift", "appeared",
                                 drift.unconfirmed, drift, options);
}

std::string drift_json(const Drift& drift) {
  const auto frequency = [&](const FrequencyChange& change) {
    return JsonObject()
        .text("change", direction_of(change, drift))
        .text("kind", change.kind)
        .text("what", change.what)
        .number("before", change.before)
        .number("after", change.after)
        .encoded("p", number_json(change.p))
        .str();
  };
  const auto level = [](const LevelChange& change) {
    return JsonObject()
        .text("change", direction_of(change))
        .text("kind", change.kind == LevelChange::Kind::kMeasure ? "measure" : "syscall_share")
        .text("what", change.what)
        .encoded("before", number_json(change.before))
        .encoded("after", number_json(change.after))
        .encoded("p", number_json(change.p))
        .str();
  };
  return JsonObject()
      .flag("drift", drift.has_drifted())
      .number("before_sessions", drift.before_sessions)
      .number("after_sessions", drift.after_sessions)
      .flag("enough_sessions", !drift.is_too_small)
      .list("frequencies", drift.frequencies, frequency)
      .list("levels", drift.levels, level)
      .list("unconfirmed", drift.unconfirmed, frequency)
      .texts("notes", drift.notes)
      .str();
}

}  // namespace saker::baseline
