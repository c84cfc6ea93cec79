#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "cli/commands.h"
#include "cli/usage.h"

namespace saker {
namespace {

constexpr std::string_view kManualStart = R"(.nh
.ad l
.SH NAME
saker \- watch, stop and record what an AI agent does
.SH SYNOPSIS
.B saker
.I SUBCOMMAND
.RI [ OPTIONS "] [" ARGUMENTS ]
.br
.B saker \-\-version
.SH DESCRIPTION
Saker records the processes, files and connections of a session: one command, container, gVisor
sandbox or microVM, with all its descendants.
A policy makes forbidden calls fail in the kernel, and rules in Falco's format alert, kill or freeze.
The record is a signed trail, which shows afterwards that nothing in it was changed.
.PP
Watching needs root, and Linux 6.1 or later with BTF and cgroup v2;
.B saker doctor
says what a host lacks.
Reading a trail needs only read access to it.
Every command takes
.BR \-h " or " \-\-help .
.SH COMMANDS
)";

constexpr std::string_view kManualEnd = R"(.SH EXIT STATUS
0 for success, 1 for a negative answer, such as an invalid rule or an altered trail, and 2 for a
usage or I/O error.
.PP
.B saker run
passes on its command's status, with 128+N for signal N.
It exits with 123 when
.B \-\-fail\-on
is reached, 125 for a failure of its own, and 126 or 127 when the command cannot be run or found.
.SH ENVIRONMENT
.TP
.B SAKER_STATE_DIR
The state directory, in place of
.IR /var/lib/saker .
.TP
.B SAKER_SOCKET
The daemon's socket, in place of
.IR /run/saker/api.sock .
.TP
.B NO_COLOR
If it is not empty, nothing is printed in colour.
.SH FILES
.TP
.I /etc/saker/saker.yaml
The daemon's configuration.
.B saker daemon \-\-config\-reference
lists its keys.
.TP
.IR /etc/saker/rules.d ", " /etc/saker/policies.d
The rules and policies that the default configuration loads.
.TP
.I /var/lib/saker
Trails, this host's signing key, and learnt baselines.
.SH SEE ALSO
The manual, in
.I share/doc/saker
under the installation's prefix, such as
.IR /usr .
)";

// Text that roff prints as it is, also at the start of a line.
std::string roff_text(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"},
                                            {"-", "\\-"},
                                            {"'", "\\(aq"},
                                            {"`", "\\(ga"},
                                            {"^", "\\(ha"},
                                            {"~", "\\(ti"},
                                            {"\"", "\\(dq"},
                                            {"\n", " "}});
}

std::string roff_parameter(const ParameterUsage& parameter) {
  std::vector<std::string> parts;
  if (!parameter.names.empty()) {
    parts.push_back(fmt::format("\\fB{}\\fR", roff_text(absl::StrJoin(parameter.names, ", "))));
  }
  if (!parameter.value.empty()) {
    parts.push_back(fmt::format("\\fI{}\\fR{}", roff_text(parameter.value),
                                parameter.takes_many_words ? "..." : ""));
  }
  return absl::StrJoin(parts, " ");
}

std::string roff_synopsis(const CommandUsage& command) {
  std::string line = fmt::format("\\fB{}\\fR", roff_text(command.words));
  if (!command.subcommands.empty()) return line + " \\fISUBCOMMAND\\fR";
  if (command.options.size() > 1) line += " [\\fIOPTIONS\\fR]";
  for (const ParameterUsage& option : command.options) {
    if (option.is_required) line += " " + roff_parameter(option);
  }
  if (command.runs_another_program) line += " \\-\\-";
  for (const ParameterUsage& argument : command.arguments) {
    const std::string text = roff_parameter(argument);
    line += argument.is_required || command.runs_another_program ? " " + text : " [" + text + "]";
  }
  return line;
}

void append_roff_section(std::string& page, const CommandUsage& command) {
  page += fmt::format(".SS {}\n{}\n.PP\n{}.\n", command.words, roff_synopsis(command),
                      roff_text(command.summary));
  if (!command.remarks.empty()) page += roff_text(command.remarks) + '\n';
  for (const auto* parameters : {&command.arguments, &command.options}) {
    for (const ParameterUsage& parameter : *parameters) {
      if (!parameter.names.empty() && parameter.names.back() == "--help") continue;
      page += fmt::format(".TP\n{}\n{}.\n", roff_parameter(parameter), roff_text(parameter.help));
    }
  }
  if (command.subcommands.empty()) {
    page += fmt::format(".PP\nExample:\n.RS 4\n{}\n.RE\n", roff_text(command.example));
  }
  for (const CommandUsage& child : command.subcommands) append_roff_section(page, child);
}

Result<int> print_manual_page(const Command& root) {
  std::string page = fmt::format(".TH SAKER 1 \"\" \"Saker {}\" \"User Commands\"\n{}",
                                 root.version(), kManualStart);
  const CommandUsage program = root.usage();
  for (const CommandUsage& command : program.subcommands) append_roff_section(page, command);
  page += kManualEnd;
  return print_answer(page);
}

}  // namespace

void add_manual_command(Command& root) {
  root.subcommand("manual", "Print the manual page, in roff", "saker manual | man -l -")
      .runs([root] { return print_manual_page(root); });
}

}  // namespace saker
