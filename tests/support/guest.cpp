#include "tests/support/guest.h"

#include <string>

#include "sys/files.h"

namespace saker::testing {

bool is_in_guest() {
  constexpr size_t kMaxCommandLineBytes = 1 << 16;
  const Result<std::string> command_line = read_file("/proc/cmdline", kMaxCommandLineBytes);
  return command_line && command_line->find(" saker_guest=1") != std::string::npos;
}

}  // namespace saker::testing
