#include "cli/streamed_output.h"

#include <unistd.h>

#include <csignal>

#include "cli/command.h"
#include "sys/escape.h"
#include "sys/files.h"

namespace saker {
namespace {

void print_line_on_standard_error(std::string_view text) {
  std::ignore = write_all(STDERR_FILENO, "saker: " + for_terminal(text) + "\n", "standard error");
}

}  // namespace

StreamedOutput::StreamedOutput() { std::signal(SIGPIPE, SIG_IGN); }

void StreamedOutput::commit() {
  constexpr size_t kBatchBytes = 65536;
  if (buffer_.size() >= kBatchBytes) flush();
}

void StreamedOutput::flush() {
  const Result<> written = write_all(STDOUT_FILENO, buffer_, "standard output");
  buffer_.clear();
  if (written) return;
  if (written.error().code == EPIPE) _exit(kExitSuccess);
  print_line_on_standard_error(written.error().message);
  _exit(kExitError);
}

void StreamedOutput::warn(std::string_view text) {
  flush();
  print_line_on_standard_error(text);
}

}  // namespace saker
