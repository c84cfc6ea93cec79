#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <cstdio>

#include "sys/escape.h"

namespace saker {

struct Command::Program {
  struct Entry {
    CLI::App* app;
    Body body;
    int error_status;
  };
  std::vector<Entry> entries;
};

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& example) {
  app_->require_subcommand(0, 1);
  CLI::App* const child = app_->add_subcommand(name, summary);
  child->footer(example.empty() ? "" : "Example:\n  " + example);
  return {*child, *program_};
}

Command& Command::flag(const std::string& names, bool& target, const std::string& help) {
  app_->add_flag(names, target, help);
  return *this;
}

Command& Command::option(const std::string& names, const std::string& value, std::string& target,
                         const std::string& help) {
  app_->add_option(names, target, help)->type_name(value);
  return *this;
}

Command& Command::required_option(const std::string& names, const std::string& value,
                                  std::string& target, const std::string& help) {
  app_->add_option(names, target, help)->type_name(value)->required();
  return *this;
}

Command& Command::repeated_option(const std::string& names, const std::string& value,
                                  std::vector<std::string>& target, const std::string& help) {
  app_->add_option_function<std::string>(
          names, [&target](const std::string& word) { target.push_back(word); }, help)
      ->type_name(value)
      ->trigger_on_parse();
  return *this;
}

Command& Command::choice(const std::string& names, const std::vector<std::string>& choices,
                         std::string& target, const std::string& help) {
  app_->add_option(names, target, help)->type_name("")->check(CLI::IsMember(choices));
  return *this;
}

Command& Command::argument(const std::string& name, std::string& target, const std::string& help) {
  return required_option(name, "", target, help);
}

Command& Command::optional_argument(const std::string& name, std::string& target,
                                    const std::string& help) {
  return option(name, "", target, help);
}

Command& Command::arguments(const std::string& name, std::vector<std::string>& target,
                            const std::string& help) {
  // CLI11 splits a word like "[a,b]" given to a list. One word at a time, each stays whole.
  repeated_option(name, "", target, help);
  app_->get_option(name)->expected(0, CLI::detail::expected_max_vector_size);
  return *this;
}

Command& Command::trailing_command(std::vector<std::string>& target, const std::string& help) {
  app_->positionals_at_end();
  return arguments("COMMAND", target, help);
}

void Command::runs(Body body, int error_status) {
  program_->entries.push_back({app_, std::move(body), error_status});
}

int run_program(int argc, char** argv, const std::string& version,
                const std::function<void(Command&)>& declare) {
  CLI::App app("Watch, stop and record what an AI agent does.", "saker");
  app.set_version_flag("--version", "saker " + version);
  Command::Program program;
  Command root(app, program);
  declare(root);

  std::optional<std::string> usage_error;
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    usage_error = error.what();
  }

  const CLI::App* chosen = &app;
  std::string words = "saker";
  while (!chosen->get_subcommands().empty()) {
    chosen = chosen->get_subcommands().front();
    words += " " + chosen->get_name();
  }
  const auto entry = std::ranges::find(program.entries, chosen, &Command::Program::Entry::app);
  const bool has_body = entry != program.entries.end();
  if (!has_body && !usage_error) {
    fmt::print(stderr, "{}", app.help());
    return kExitError;
  }
  const Result<int> status =
      usage_error ? fail("{}; see `{} --help`", *usage_error, words) : entry->body();
  if (status) return *status;
  fmt::print(stderr, "saker: {}\n", for_terminal(status.error().message));
  return has_body ? entry->error_status : kExitError;
}

}  // namespace saker
