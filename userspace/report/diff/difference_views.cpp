#include "event/time_text.h"
#include "report/diff/difference.h"
#include "sys/escape.h"
#include "sys/json_object.h"

namespace saker {
namespace {

using Text = std::string_view;

constexpr size_t kShownFacts = 20;  // of each aspect and side
constexpr size_t kShownHashDigits = 12;
constexpr size_t kShownCommandBytes = 100;

// Every line starts with our own words, so no name can pass for a heading or a formula.
class TextView {
 public:
  explicit TextView(const TextStyle& style) : style_(style) {}

  std::string write(const Difference& difference) {
    side("A", *difference.a);
    side("B", *difference.b);
    const bool is_same = difference.behaviour.empty();
    const Text same = difference.doubts.empty() ? "same" : "same, as far as it can be compared";
    heading("Behaviour", is_same ? same : "changed");
    for (const BehaviourChange& change : difference.behaviour) {
      out_ += fmt::format("  {}\n", change.aspect.title);
      facts("< ", Ink::kRed, change.only_a);
      facts("> ", Ink::kGreen, change.only_b);
    }
    heading("Environment", difference.environment.empty() ? "same" : "changed");
    for (const EnvironmentChange& change : difference.environment) environment(change);
    if (!difference.doubts.empty()) heading("Uncertain", "");
    for (const std::string& doubt : difference.doubts) out_ += "  " + for_terminal(doubt) + '\n';
    return std::move(out_);
  }

 private:
  void side(Text letter, const Profile& profile) {
    const Text command = Text(profile.command).substr(0, kShownCommandBytes);
    out_ +=
        for_terminal(fmt::format("{} {} {}{}{}: {}{}", letter == "A" ? '<' : '>', letter,
                                 profile.id, profile.name.empty() ? "" : " ", profile.name, command,
                                 command.size() < profile.command.size() ? "..." : ""));
    out_ += '\n';
  }

  void heading(Text title, Text verdict) {
    out_ += fmt::format("\n{}:{}{}\n", style_.paint(Ink::kBold, title), verdict.empty() ? "" : " ",
                        verdict);
  }

  void facts(const std::string& mark, Ink ink, const OneSided& side) {
    for (size_t i = 0; i < std::min(side.facts.size(), kShownFacts); ++i) {
      out_ += fmt::format("  {} {}\n", side.is_certain ? ' ' : '?',
                          style_.paint(ink, mark + for_terminal(side.facts[i])));
    }
    if (side.facts.size() <= kShownFacts) return;
    out_ += fmt::format("      and {} more, which --json lists\n",
                        with_commas(side.facts.size() - kShownFacts));
  }

  void environment(const EnvironmentChange& change) {
    const auto shown = [&](Text value) {
      if (value.empty()) return Text("(none)");
      return change.what.ends_with("sha256") ? value.substr(0, kShownHashDigits) : value;
    };
    out_ += for_terminal(fmt::format("  {}{}{}: {} -> {}", change.what,
                                     change.program.empty() ? "" : " of ", change.program,
                                     shown(change.a), shown(change.b)));
    out_ += '\n';
  }

  const TextStyle& style_;
  std::string out_;
};

std::string side_json(const Profile& profile) {
  return JsonObject()
      .text("id", profile.id)
      .unless_empty("name", profile.name)
      .text("start", rfc3339_text(profile.start_ns))
      .flag("complete", profile.lacks.empty())
      .str();
}

std::string behaviour_json(const Difference& difference) {
  std::string list;
  const auto add = [&](Text aspect, Text letter, const OneSided& side) {
    for (const Text fact : side.facts) {
      JsonObject object;
      object.text("aspect", aspect).text("only_in", letter).text("what", fact);
      list.append(list.empty() ? "" : ",").append(object.flag("certain", side.is_certain).str());
    }
  };
  for (const BehaviourChange& change : difference.behaviour) {
    add(change.aspect.key, "a", change.only_a);
    add(change.aspect.key, "b", change.only_b);
  }
  return '[' + list + ']';
}

std::string environment_json(const EnvironmentChange& change) {
  return JsonObject()
      .text("what", change.what)
      .unless_empty("program", change.program)
      .text("a", change.a)
      .text("b", change.b)
      .str();
}

}  // namespace

std::string difference_text(const Difference& difference, const TextStyle& style) {
  return TextView(style).write(difference);
}

std::string difference_json(const Difference& difference) {
  return JsonObject()
      .encoded("a", side_json(*difference.a))
      .encoded("b", side_json(*difference.b))
      .flag("same_behaviour", difference.behaviour.empty())
      .flag("same_environment", difference.environment.empty())
      .encoded("behaviour", behaviour_json(difference))
      .list("environment", difference.environment, environment_json)
      .texts("uncertain", difference.doubts)
      .str();
}

}  // namespace saker
