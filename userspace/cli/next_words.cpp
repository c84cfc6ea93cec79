#include "cli/next_words.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "event/finding.h"
#include "policy/loader.h"

namespace saker {
namespace {

constexpr std::array<std::string_view, 11> kPathPlaceholders = {
    "FILE", "PATH", "PROGRAM", "PUBLIC", "RULES", "POLICY", "TRAIL", "A", "B", "BEFORE", "AFTER"};

NextWords values_of(const ParameterUsage& parameter) {
  const std::string& value = parameter.value;
  NextWords next;
  const auto suggest = [&](std::string_view word, const char* help = "") {
    next.suggestions.push_back({std::string(word), help});
  };
  if (std::ranges::count(kPathPlaceholders, value) > 0) next.from_shell = "files";
  if (value == "DIR") next.from_shell = "directories";
  if (value == "USER") next.from_shell = "users";
  if (value == "TRAIL" || value == "A" || value == "B") suggest("last", "The newest session");
  if (value == "RULES") suggest("shipped", "The built-in rules");
  if (value == "POLICY") {
    for (const std::string_view name : preset_names()) suggest(name, "A preset");
  }
  if (value == "PRIORITY") {
    for (int level = 0; level <= static_cast<int>(Priority::kDebug); ++level) {
      suggest(absl::AsciiStrToLower(std::string(name_of(static_cast<Priority>(level)))));
    }
  }
  if (value.find('|') != std::string::npos) {
    const std::vector<std::string> choices = absl::StrSplit(value, '|');
    for (const std::string& choice : choices) suggest(choice);
  }
  return next;
}

const ParameterUsage* option_with_value(const CommandUsage& command, std::string_view name) {
  for (const ParameterUsage& option : command.options) {
    if (!option.value.empty() && std::ranges::count(option.names, name) > 0) return &option;
  }
  return nullptr;
}

// Where the finished words have led.
struct TypedSoFar {
  const CommandUsage* command;
  const ParameterUsage* open_option = nullptr;  // whose value comes next
  size_t arguments = 0;
  bool has_ended_options = false;

  bool is_option(std::string_view word) const {
    return !has_ended_options && word.starts_with('-');
  }

  bool starts_another_program(std::string_view word) const {
    return command->runs_another_program && open_option == nullptr && !is_option(word);
  }

  void take(const std::string& word) {
    const auto child = std::ranges::find(command->subcommands, word, &CommandUsage::name);
    if (is_option(word) && word != "-") {
      has_ended_options = word == "--";
      open_option = option_with_value(*command, word);
    } else if (open_option != nullptr) {
      if (!open_option->takes_many_words) open_option = nullptr;
    } else if (child != command->subcommands.end()) {
      command = &*child;
    } else {
      ++arguments;
    }
  }
};

NextWords option_names(const CommandUsage& command) {
  NextWords next;
  for (const ParameterUsage& option : command.options) {
    for (const std::string& name : option.names) next.suggestions.push_back({name, option.help});
  }
  return next;
}

NextWords next_argument(const TypedSoFar& typed) {
  const std::vector<ParameterUsage>& arguments = typed.command->arguments;
  if (typed.arguments < arguments.size()) return values_of(arguments[typed.arguments]);
  if (!arguments.empty() && arguments.back().takes_many_words) return values_of(arguments.back());
  if (typed.command->subcommands.empty()) return option_names(*typed.command);
  NextWords next;
  for (const CommandUsage& child : typed.command->subcommands) {
    if (typed.arguments == 0) next.suggestions.push_back({child.name, child.summary});
  }
  return next;
}

}  // namespace

NextWords next_words(const CommandUsage& program, std::span<const std::string> words) {
  TypedSoFar typed{.command = &program};
  for (size_t i = 0; i < words.size(); ++i) {
    if (typed.starts_another_program(words[i])) return {.from_shell = fmt::format("command {}", i)};
    if (i + 1 < words.size()) typed.take(words[i]);
  }
  std::string_view start = words.empty() ? std::string_view() : words.back();
  NextWords next;
  if (!typed.is_option(start)) {
    next = typed.open_option != nullptr ? values_of(*typed.open_option) : next_argument(typed);
  } else if (const size_t sign = start.find('='); sign == std::string_view::npos) {
    next = option_names(*typed.command);
  } else if (const auto* option = option_with_value(*typed.command, start.substr(0, sign))) {
    next = values_of(*option);
    start.remove_prefix(sign + 1);
  }
  std::erase_if(next.suggestions,
                [&](const Suggestion& offer) { return !offer.word.starts_with(start); });
  return next;
}

}  // namespace saker
