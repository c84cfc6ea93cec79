#include <fcntl.h>
#include <unistd.h>

#include <memory>

#include "cli/commands.h"
#include "detect/authoring/reports.h"
#include "detect/authoring/rule_tests.h"
#include "sys/files.h"
#include "sys/handles.h"

namespace saker {
namespace {

using detect::ReportForm;

struct RulesArguments {
  std::vector<std::string> paths;
  std::string junit_path;
  bool is_json = false;

  ReportForm form() const { return is_json ? ReportForm::kJson : ReportForm::kText; }
};

Result<int> print(std::string_view text, int status = kExitSuccess) {
  SAKER_TRY(write_all(STDOUT_FILENO, text, "standard output"));
  return status;
}

Result<int> refuse(const detect::Rulebook& book) {
  SAKER_TRY(write_all(STDERR_FILENO, error_report(book), "standard error"));
  return kExitNegative;
}

Result<int> check(const RulesArguments& arguments) {
  SAKER_LET(book, detect::load_rulebook(arguments.paths));
  check_test_events(*book);
  return print(check_report(*book, arguments.form()),
               book->diagnostics.errors() == 0 ? kExitSuccess : kExitNegative);
}

Result<> write_junit(const std::string& path, std::string_view xml) {
  const UniqueFd file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  const int code = errno;
  if (!file) return fail_system(code, "cannot write " + path, "check the path and its permissions");
  return write_all(file.get(), xml, path);
}

Result<int> test(const RulesArguments& arguments) {
  SAKER_LET(book, detect::load_rulebook(arguments.paths));
  check_test_events(*book);
  if (book->diagnostics.errors() > 0) return refuse(*book);
  const std::vector<detect::TestResult> results = detect::run_tests(book);
  SAKER_TRY(print(test_report(*book, results)));
  if (!arguments.junit_path.empty()) {
    SAKER_TRY(write_junit(arguments.junit_path, junit_report(results)));
  }
  const auto passed = [](const detect::TestResult& result) { return result.failure.empty(); };
  return !results.empty() && std::ranges::all_of(results, passed) ? kExitSuccess : kExitNegative;
}

Result<int> list(const RulesArguments& arguments) {
  SAKER_LET(book, detect::load_rulebook(arguments.paths));
  if (book->diagnostics.errors() > 0) return refuse(*book);
  return print(rule_listing(*book, arguments.form()));
}

}  // namespace

void add_rules_command(Command& root) {
  const auto arguments = std::make_shared<RulesArguments>();
  const std::string files_help =
      "Rule files or directories, loaded in order; without any, the shipped rules";
  Command rules = root.subcommand("rules", "Check, test and list detection rules",
                                  "saker rules check local.yaml");
  rules
      .subcommand("check", "Report every error and warning; exit 1 if there is an error",
                  "saker rules check falco_rules.yaml local.yaml")
      .arguments("FILE", arguments->paths, files_help)
      .flag("--json", arguments->is_json, "Print one JSON object")
      .runs([arguments] { return check(*arguments); });
  rules
      .subcommand("test", "Run the rules' own tests; exit 1 if one fails or there are none",
                  "saker rules test local.yaml --junit results.xml")
      .arguments("FILE", arguments->paths, files_help)
      .option("--junit", "FILE", arguments->junit_path, "Also write the results as JUnit XML")
      .runs([arguments] { return test(*arguments); });
  rules.subcommand("list", "List the rules that the files define", "saker rules list")
      .arguments("FILE", arguments->paths, files_help)
      .flag("--json", arguments->is_json, "Print one JSON object per rule")
      .runs([arguments] { return list(*arguments); });
  rules.subcommand("fields", "List the fields that rules can use", "saker rules fields | grep ^fd")
      .flag("--json", arguments->is_json, "Print one JSON object per field")
      .runs([arguments] { return print(field_listing(arguments->form())); });
  rules
      .subcommand("schema", "Print the JSON Schema of rule files, for editors",
                  "saker rules schema > rules.schema.json")
      .runs([] { return print(detect::rule_file_schema()); });
}

}  // namespace saker
