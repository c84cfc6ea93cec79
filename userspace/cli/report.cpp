#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <memory>

#include "cli/commands.h"
#include "cli/streamed_output.h"
#include "cli/time_window.h"
#include "report/builder.h"
#include "report/html/html_report.h"
#include "report/report_json.h"
#include "report/report_text.h"
#include "report/verification.h"
#include "sources/replay/replay_source.h"
#include "sys/wording.h"
#include "trail/state_directory.h"

namespace saker {
namespace {

constexpr size_t kFewestColumns = 40;
constexpr size_t kColumnsWithoutTerminal = 120;

struct ReportArguments {
  std::string trail;
  std::string session;
  std::string since;
  std::string until;
  std::string step;
  std::vector<std::string> key_files;
  std::string html_file;
  bool all = false;
  bool json = false;
};

std::optional<uint32_t> parse_number(std::string_view text) {
  uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

size_t output_columns() {
  const char* const variable = std::getenv("COLUMNS");
  size_t columns = parse_number(variable == nullptr ? "" : variable).value_or(0);
  winsize size{};
  if (columns == 0 && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) columns = size.ws_col;
  return columns == 0 ? kColumnsWithoutTerminal : std::max(columns, kFewestColumns);
}

Result<ReportScope> scope_of(const ReportArguments& arguments) {
  SAKER_LET(window, parse_time_window(arguments.since, arguments.until));
  const ReportScope scope{window.since_ns, window.until_ns, parse_number(arguments.step)};
  if (!arguments.step.empty() && !scope.step) {
    return fail("--step cannot be '{}'; give a step's number, as the report shows it",
                arguments.step);
  }
  return scope;
}

Result<Verification> check(const ReportArguments& arguments) {
  const Result<std::string> directory = locate_trail(arguments.trail);
  struct stat status{};
  if (arguments.trail == "-" || !directory || stat(directory->c_str(), &status) != 0 ||
      !S_ISDIR(status.st_mode)) {
    return Verification{.detail = "none: only a trail is signed"};
  }
  return verify_for_report(*directory, arguments.key_files, ProgressBar("Verifying").handler());
}

// What can still be read of an altered trail is reported, as that is when it is most wanted.
Result<Report> read_report(const ReportArguments& arguments) {
  SAKER_LET(scope, scope_of(arguments));
  SAKER_LET(verification, check(arguments));
  ProgressBar progress("Reading");
  ReportBuilder builder(scope);
  const Result<> read =
      replay(arguments.trail, builder,
             {.session_id = arguments.session,
              .on_finding = [&](const Finding& finding) { builder.on_finding(finding); },
              .on_progress = progress.handler()});
  if (!read) {
    if (verification.state != Verification::State::kAltered) return Failure(read.error());
    verification.losses.push_back("reading stopped early: " + read.error().message);
  }
  Report report = builder.finish();
  report.verification = std::move(verification);
  if (read && scope.step && report.sessions.items.empty()) {
    return fail("nothing was recorded for step {}; leave out --step to see the steps", *scope.step);
  }
  return report;
}

void print(const Report& report, const ReportArguments& arguments) {
  StreamedOutput output;
  const auto write = [&](std::string_view text) {
    output.buffer() += text;
    output.commit();
  };
  if (arguments.json) {
    write_report_json(report, write);
    write("\n");
    return;
  }
  write_report_text(report,
                    {.style = TextStyle::of(STDOUT_FILENO),
                     .columns = output_columns(),
                     .shows_all = arguments.all,
                     .trail = shell_word(arguments.trail)},
                    write);
}

Result<> write_page(Report report, const ReportArguments& arguments) {
  ProgressBar progress("Writing");
  return write_html_report(
      std::move(report),
      {.source = arguments.trail, .path = arguments.html_file, .on_progress = progress.handler()});
}

Result<int> run_report(const ReportArguments& arguments) {
  if (arguments.json && !arguments.html_file.empty()) {
    return fail("--json and --html cannot be used together; give one of them");
  }
  SAKER_LET(report, read_report(arguments));
  const bool is_altered = report.verification.state == Verification::State::kAltered;
  if (arguments.html_file.empty()) {
    print(report, arguments);
  } else {
    SAKER_TRY(write_page(std::move(report), arguments));
  }
  return is_altered ? kExitNegative : kExitSuccess;
}

}  // namespace

void add_report_command(Command& root) {
  const auto arguments = std::make_shared<ReportArguments>();
  root.subcommand("report", "Sum up what a session did, on one screen",
                  "saker report last --since 1h\n\nExit status: 0, or 1 if the trail was altered.")
      .argument("TRAIL", arguments->trail, "A trail's directory, a session id, or `last`")
      .option("--session", "ID", arguments->session, "Only this session")
      .option("--since", "T", arguments->since, "From this time (14:30, RFC 3339) or age (1h)")
      .option("--until", "T", arguments->until, "Up to this time or age")
      .option("--step", "N", arguments->step, "Only this step, in more detail")
      .repeated_option("--key", "PUBLIC", arguments->key_files,
                       "A public key to trust (default: this host's)")
      .flag("--all", arguments->all, "Fold nothing, and cut no line")
      .flag("--json", arguments->json, "Print one JSON object, with nothing folded")
      .option("--html", "FILE", arguments->html_file, "Write one page that opens in a browser")
      .runs([arguments] { return run_report(*arguments); });
}

}  // namespace saker
