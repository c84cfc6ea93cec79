#include "cli/command.h"

#include <absl/strings/str_join.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "sys/escape.h"
#include "sys/files.h"

namespace saker {
namespace {

constexpr std::string_view kExampleHeading = "Example:\n  ";

// CLI11 splits a word like "[a,b]" that is given to a list. A NUL, which no argument can hold,
// hides the closing bracket until the word is stored.
std::vector<std::string> shielded_words_last_first(std::vector<std::string> words) {
  std::ranges::reverse(words);
  for (std::string& word : words) {
    if (word.ends_with(']')) word += '\0';
  }
  return words;
}

CLI::callback_t for_each_word(std::function<void(std::string)> store) {
  return [store = std::move(store)](const CLI::results_t& words) {
    for (const std::string& word : words) store(word.substr(0, word.find('\0')));
    return true;
  };
}

CLI::callback_t assign_to(std::string& target) {
  return for_each_word([&target](std::string word) { target = std::move(word); });
}

CLI::callback_t append_to(std::vector<std::string>& target) {
  return for_each_word([&target](std::string word) { target.push_back(std::move(word)); });
}

// An unset shell variable must not quietly select the default.
std::string refuse_empty(const std::string& word) {
  return word.empty() ? "the value is empty" : "";
}

std::string words_of(const CLI::App& app) {
  const CLI::App* const parent = app.get_parent();
  return parent == nullptr ? app.get_name() : words_of(*parent) + " " + app.get_name();
}

ParameterUsage usage_of(const CLI::Option& option) {
  ParameterUsage usage{
      .value = option.get_positional() ? option.get_name() : option.get_type_name(),
      .help = option.get_description(),
      .is_required = option.get_required(),
      .takes_many_words = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) usage.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) usage.names.push_back("--" + name);
  if (option.get_items_expected_max() == 0) usage.value.clear();
  return usage;
}

CommandUsage usage_of(const CLI::App& app) {
  const std::string text = app.get_footer().substr(kExampleHeading.size());
  const size_t gap = text.find("\n\n");
  CommandUsage usage{.name = app.get_name(),
                     .words = words_of(app),
                     .summary = app.get_description(),
                     .example = text.substr(0, gap),
                     .remarks = gap == std::string::npos ? "" : text.substr(gap + 2),
                     .runs_another_program = app.get_positionals_at_end()};
  for (const CLI::Option* option : app.get_options()) {
    (option->get_positional() ? usage.arguments : usage.options).push_back(usage_of(*option));
  }
  for (const CLI::App* child : app.get_subcommands({})) {
    usage.subcommands.push_back(usage_of(*child));
  }
  return usage;
}

}  // namespace

struct Command::Program {
  struct Entry {
    CLI::App* app;
    Body body;
    int error_status;
  };
  std::vector<Entry> entries;
  std::string version;
};

namespace {

struct ProgramParser {
  CLI::App app{"Watch, stop and record what an AI agent does.", "saker"};
  Command::Program program;

  ProgramParser(const std::string& version, const std::function<void(Command&)>& declare)
      : program{.version = version} {
    app.set_version_flag("--version", "saker " + version);
    app.footer(
        fmt::format("{}sudo saker run --policy coding-agent -- my-agent\n\n"
                    "Each subcommand has a --help of its own.",
                    kExampleHeading));
    app.get_formatter()->label("Positionals", "Arguments");
    app.get_formatter()->label("REQUIRED", "(required)");
    Command root(app, program);
    declare(root);
  }

  const CLI::App& chosen() const {
    const CLI::App* deepest = &app;
    while (!deepest->get_subcommands().empty()) deepest = deepest->get_subcommands().front();
    return *deepest;
  }

  // Null for a command that only groups others.
  const Command::Program::Entry* chosen_entry() const {
    const auto entry = std::ranges::find(program.entries, &chosen(), &Command::Program::Entry::app);
    return entry == program.entries.end() ? nullptr : &*entry;
  }
};

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& example) {
  app_->require_subcommand(0, 1);
  CLI::App* const child = app_->add_subcommand(name, summary);
  child->footer(std::string(kExampleHeading) + example);
  return {*child, *program_};
}

Command& Command::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
  return *this;
}

Command& Command::option(const std::string& names, const std::string& value, std::string& target,
                         const std::string& help) {
  app_->add_option(names, assign_to(target), help)->type_name(value)->check(refuse_empty);
  return *this;
}

Command& Command::required_option(const std::string& names, const std::string& value,
                                  std::string& target, const std::string& help) {
  app_->add_option(names, assign_to(target), help)->type_name(value)->required();
  return *this;
}

Command& Command::repeated_option(const std::string& names, const std::string& value,
                                  std::vector<std::string>& target, const std::string& help) {
  app_->add_option(names, append_to(target), help)->type_name(value)->take_all();
  return *this;
}

Command& Command::list_option(const std::string& names, const std::string& value,
                              std::vector<std::string>& target, const std::string& help) {
  CLI::Option* const option = app_->add_option(names, append_to(target), help);
  option->type_name(value)->expected(1, -1)->allow_extra_args()->take_all();
  return *this;
}

Command& Command::choice(const std::string& names, const std::vector<std::string>& choices,
                         std::string& target, const std::string& help) {
  CLI::Option* const option = app_->add_option(names, assign_to(target), help);
  option->type_name(absl::StrJoin(choices, "|"))->check(CLI::IsMember(choices).description(""));
  return *this;
}

Command& Command::argument(const std::string& name, std::string& target, const std::string& help) {
  return required_option(name, "", target, help);
}

Command& Command::optional_argument(const std::string& name, std::string& target,
                                    const std::string& help) {
  app_->add_option(name, assign_to(target), help)->type_name("");
  return *this;
}

Command& Command::arguments(const std::string& name, std::vector<std::string>& target,
                            const std::string& help) {
  app_->add_option(name, append_to(target), help)->expected(1, -1)->allow_extra_args();
  return *this;
}

Command& Command::trailing_command(std::vector<std::string>& target, const std::string& help) {
  app_->positionals_at_end();
  return arguments("COMMAND", target, help);
}

const std::string& Command::version() const { return program_->version; }

CommandUsage Command::usage() const { return usage_of(*app_); }

void Command::runs(Body body, int error_status) {
  program_->entries.push_back({app_, std::move(body), error_status});
}

Result<int> print_answer(std::string_view text) {
  return write_all(STDOUT_FILENO, text, "standard output").map([] { return kExitSuccess; });
}

int run_program(int argc, char** argv, const std::string& version,
                const std::function<void(Command&)>& declare) {
  ProgramParser parser(version, declare);
  std::optional<std::string> usage_error;
  try {
    parser.app.parse(shielded_words_last_first({argv + std::min(argc, 1), argv + argc}));
  } catch (const CLI::Success& request) {
    return parser.app.exit(request);
  } catch (const CLI::ParseError& error) {
    usage_error = error.what();
  }

  const Command::Program::Entry* const entry = parser.chosen_entry();
  if (entry == nullptr && !usage_error) {
    std::fputs(parser.app.help().c_str(), stderr);
    return kExitError;
  }
  const Result<int> status =
      usage_error ? fail("{}; see `{} --help`", *usage_error, words_of(parser.chosen()))
                  : entry->body();
  if (status) return *status;
  // Unlike fmt::print, this does not throw when standard error is closed.
  std::fputs(fmt::format("saker: {}\n", for_terminal(status.error().message)).c_str(), stderr);
  return entry != nullptr ? entry->error_status : kExitError;
}

Result<std::string> parse_only(const std::vector<std::string>& words,
                               const std::function<void(Command&)>& declare) {
  ProgramParser parser("", declare);
  try {
    parser.app.parse(shielded_words_last_first(words));
  } catch (const CLI::ParseError& error) {
    return fail("{}", error.what());
  }
  if (parser.chosen_entry() == nullptr) return fail("a subcommand is missing");
  return words_of(parser.chosen());
}

}  // namespace saker
