#include "detect/authoring/reports.h"
#include "detect/limits.h"
#include "sys/json_object.h"
#include "sys/text_style.h"

namespace saker::detect {
namespace {

// By file in load order, then by place.
std::vector<const Problem*> in_reading_order(const Rulebook& book) {
  std::map<const SourceFile*, size_t> file_numbers;
  for (const YamlFile& file : book.files) file_numbers.emplace(&file.source, file_numbers.size());
  std::vector<const Problem*> problems;
  for (const Problem& problem : book.diagnostics.problems()) problems.push_back(&problem);
  std::ranges::sort(problems, {}, [&](const Problem* problem) {
    const YamlNode& node = *problem->origin.node;
    return std::make_tuple(file_numbers[node.file], node.offset, problem->origin.index, problem);
  });
  return problems;
}

std::string to_json(const Problem& problem) {
  constexpr size_t kMaxSourceBytes = 1000;
  const Position at = locate(problem.origin);
  const std::string source = std::string(at.before.substr(0, kMaxSourceBytes))
                                 .append(at.after.substr(0, kMaxSourceBytes))
                                 .substr(0, kMaxSourceBytes);
  return JsonObject()
      .text("severity", problem.severity == Severity::kError ? "error" : "warning")
      .text("code", problem.code)
      .text("file", at.file)
      .number("line", at.line)
      .number("column", at.column)
      .text("message", problem.message)
      .text("source", source)
      .str();
}

std::string summary(const Rulebook& book) {
  const size_t errors = book.diagnostics.errors();
  const size_t warnings = book.diagnostics.warnings();
  const std::string files = counted(book.files.size(), "file");
  const std::string cut = std::max(errors, warnings) >= kMaxDiagnostics
                              ? fmt::format("; only the first {} are shown", kMaxDiagnostics)
                              : "";
  if (errors > 0) {
    return fmt::format("Invalid: {} and {} in {}{}\n", counted(errors, "error"),
                       counted(warnings, "warning"), files, cut);
  }
  return fmt::format("Valid: {} in {}, {}{}\n", counted(book.rules.size(), "rule"), files,
                     counted(warnings, "warning"), cut);
}

}  // namespace

std::string check_report(const Rulebook& book, ReportForm form) {
  std::string text;
  for (const Problem* problem : in_reading_order(book)) {
    if (form == ReportForm::kText) {
      text += with_source(*problem);
    } else {
      text.append(text.empty() ? "" : ",").append(to_json(*problem));
    }
  }
  if (form == ReportForm::kText) return text + summary(book);
  return JsonObject()
             .flag("valid", book.diagnostics.errors() == 0)
             .number("rules", book.rules.size())
             .number("errors", book.diagnostics.errors())
             .number("warnings", book.diagnostics.warnings())
             .encoded("problems", '[' + text + ']')
             .str() +
         '\n';
}

std::string error_report(const Rulebook& book) {
  std::string text;
  for (const Problem* problem : in_reading_order(book)) {
    if (problem->severity == Severity::kError) text += with_source(*problem);
  }
  return text + summary(book);
}

}  // namespace saker::detect
