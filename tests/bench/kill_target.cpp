// bench_kill_target open|exec|connect COUNT DIRECTORY: has COUNT children, one after another, make
// a call for which a rule must kill them. Prints each one's nanoseconds from the call to its death.

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// A real workload goes on running, and so competes with its monitor for a CPU.
[[noreturn]] void run_until_killed() {
  for (const Clock::time_point end = Clock::now() + 10s; Clock::now() < end;) {
  }
  _exit(1);
}

class Calls {
 public:
  explicit Calls(const std::string& directory)
      : allowed_(directory + "/allowed"), forbidden_(directory + "/forbidden") {}

  bool listen_on_loopback() {
    socklen_t size = sizeof(address_);
    return bind(listener_, address(), size) == 0 && listen(listener_, 1) == 0 &&
           getsockname(listener_, address(), &size) == 0;
  }

  void hang_up() const { close(accept(listener_, nullptr, nullptr)); }
  void open_allowed() const { close(open(allowed_.c_str(), O_RDONLY)); }

  void make_forbidden(std::string_view call) {
    if (call == "open") open(forbidden_.c_str(), O_RDONLY);
    if (call == "exec") execl("/proc/self/exe", "bench_kill_target", "forbidden", nullptr);
    if (call == "connect")
      (void)connect(socket(AF_INET, SOCK_STREAM, 0), address(), sizeof(address_));
  }

 private:
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  std::string allowed_;
  std::string forbidden_;
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  sockaddr_in address_{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

int give_up(const char* why) {
  std::fprintf(stderr, "bench_kill_target: %s\n", why);
  return 1;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2) run_until_killed();
  if (argc != 4) return give_up("give open, exec or connect, a count and a directory");
  Calls calls(argv[3]);
  void* const shared =
      mmap(nullptr, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED || !calls.listen_on_loopback()) return give_up("cannot set up");
  Clock::time_point& called_at = *static_cast<Clock::time_point*>(shared);

  const long count = std::strtol(argv[2], nullptr, 10);
  for (long done = 0; done < count; ++done) {
    const pid_t child = fork();
    if (child == 0) {
      // After an event the reader looks by the clock, and later sleeps. The calls meet every phase.
      calls.open_allowed();
      std::this_thread::sleep_for(6000us * done / count);
      called_at = Clock::now();
      calls.make_forbidden(argv[1]);
      run_until_killed();
    }
    int status = 0;
    if (waitpid(child, &status, 0) != child || !WIFSIGNALED(status) ||
        WTERMSIG(status) != SIGKILL) {
      return give_up("a child was not killed");
    }
    std::printf("%ld\n", std::chrono::nanoseconds(Clock::now() - called_at).count());
    calls.hang_up();
  }
}
