#include "tests/support/command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "sys/files.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"

namespace saker::testing {
namespace {

constexpr size_t kMaxOutputBytes = size_t{1} << 30;

void redirect(int stream, const std::string& path) {
  dup2(open(path.c_str(), O_RDWR | O_CLOEXEC), stream);
}

}  // namespace

CommandResult run_command(const std::vector<std::string>& argv, const CommandOptions& options) {
  const TempDirectory streams;
  const std::string in = streams.write("in", options.input);
  const std::string out = streams.write("out", "");
  const std::string err = streams.write("err", "");
  std::vector<std::string> words = argv;
  std::vector<std::string> environment = options.environment;
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);

  const pid_t child = fork();
  if (child == 0) {
    redirect(STDIN_FILENO, in);
    redirect(STDOUT_FILENO, out);
    redirect(STDERR_FILENO, err);
    for (std::string& entry : environment) putenv(entry.data());
    if (options.directory.empty() || chdir(options.directory.c_str()) == 0) {
      execvp(pointers[0], pointers.data());
    }
    _exit(127);
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          .out = read_file(out, kMaxOutputBytes).value(),
          .err = read_file(err, kMaxOutputBytes).value()};
}

CommandResult run_saker(std::vector<std::string> arguments, const CommandOptions& options) {
  arguments.insert(arguments.begin(), saker_program());
  return run_command(arguments, options);
}

}  // namespace saker::testing
