#include "pipeline/doctor.h"

#include <unistd.h>

#include <algorithm>
#include <memory>

#include "cli/commands.h"
#include "sys/escape.h"
#include "sys/files.h"
#include "sys/text_style.h"

namespace saker {
namespace {

struct Look {
  std::string_view word;
  Ink ink;
};

Look look_of(CheckStatus status) {
  switch (status) {
    case CheckStatus::kOk:
      return {"ok", Ink::kGreen};
    case CheckStatus::kWarning:
      return {"warning", Ink::kYellow};
    case CheckStatus::kSkipped:
      return {"skipped", Ink::kDim};
    case CheckStatus::kFailed:
      break;
  }
  return {"failed", Ink::kRed};
}

std::string checks_as_text(const std::vector<Check>& checks, bool is_ready) {
  const TextStyle style = TextStyle::of(STDOUT_FILENO);
  std::string text;
  for (const Check& check : checks) {
    const Look look = look_of(check.status);
    text += fmt::format("{} {:10} {}\n", style.paint(look.ink, fmt::format("{:7}", look.word)),
                        check.name, for_terminal(check.detail));
    if (!check.remedy.empty() && check.status != CheckStatus::kSkipped) {
      text += fmt::format("{:18} {} {}\n", "", style.paint(Ink::kBold, "remedy:"),
                          for_terminal(check.remedy));
    }
  }
  return text + (is_ready ? "\nThis host is ready. Next: sudo saker run -- COMMAND\n"
                          : "\n`saker run` cannot start until each failed check passes.\n");
}

std::string checks_as_json(const std::vector<Check>& checks, bool is_ready) {
  std::string json = fmt::format(R"({{"ready":{},"checks":[)", is_ready);
  for (const Check& check : checks) {
    json += fmt::format(R"({}{{"name":"{}","status":"{}","detail":)", json.back() == '[' ? "" : ",",
                        check.name, look_of(check.status).word);
    append_json_string(json, check.detail);
    if (!check.remedy.empty()) append_json_string(json += R"(,"remedy":)", check.remedy);
    json += '}';
  }
  return json + "]}\n";
}

}  // namespace

void add_doctor_command(Command& root) {
  auto wants_json = std::make_shared<bool>(false);
  root.subcommand("doctor", "Find what this host supports, by trying it", "sudo saker doctor")
      .flag("--json", *wants_json, "Print one JSON object")
      .runs([wants_json]() -> Result<int> {
        const std::vector<Check> checks = examine_host();
        const bool is_ready = std::ranges::none_of(
            checks, [](const Check& check) { return check.status == CheckStatus::kFailed; });
        SAKER_TRY(write_all(STDOUT_FILENO,
                            (*wants_json ? checks_as_json : checks_as_text)(checks, is_ready),
                            "standard output"));
        return is_ready ? kExitSuccess : kExitNegative;
      });
}

}  // namespace saker
