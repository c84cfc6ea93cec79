#include "tests/fuzz/harness/scratch.h"

#include <seccomp.h>
#include <unistd.h>

#include "enforce/sandbox/landlock.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/support/temp_directory.h"

namespace saker::fuzz {
namespace {

const testing::TempDirectory& scratch_directory() {
  static const testing::TempDirectory kDirectory;
  return kDirectory;
}

void confine_files(const Texts& writable) {
  if (landlock::abi() < landlock::kAbiWithRefer) return;
  constexpr uint64_t kReading = landlock::kReadFile | landlock::kReadDirectory;
  constexpr uint64_t kAll = kReading | landlock::kWriteFile | landlock::kRemoveAndMake;
  landlock::Layer layer(kAll, 0);
  // For the sanitizers and their symbolizer.
  for (const char* path : {"/usr", "/proc/self", "/proc/self/exe"}) {
    layer.grant(std::filesystem::canonical(path), kReading);
  }
  layer.grant("/dev/null", kAll);
  layer.grant(scratch(), kAll);
  for (const std::string& path : writable) layer.grant(std::filesystem::canonical(path), kAll);
  must(layer.create());
  require(layer.add_rules().what == nullptr && layer.enter().what == nullptr, "Landlock failed");
}

}  // namespace

std::string scratch(Text name) { return scratch_directory() / name; }

std::string write_scratch(Text name, Text content) {
  unlink(scratch(name).c_str());  // ext4 flushes a file that is truncated and rewritten
  return scratch_directory().write(name, content);
}

void remove_scratch(Text name) { std::filesystem::remove_all(scratch(name)); }

void confine(const Texts& writable) {
  confine_files(writable);
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  for (const int call : {SCMP_SYS(socket), SCMP_SYS(kill), SCMP_SYS(pidfd_send_signal)}) {
    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), call, 0);
  }
  require(seccomp_load(filter) == 0, "seccomp failed");
  seccomp_release(filter);
}

}  // namespace saker::fuzz
