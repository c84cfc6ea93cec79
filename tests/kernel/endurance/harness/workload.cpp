// endurance_workload storm BOARD      opens that file from many processes, as the StormBoard says
// endurance_workload brood COUNT FILE opens the file, and is COUNT processes in all
// endurance_workload needle           exits

#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tests/kernel/endurance/harness/storm_board.h"

namespace {

using saker::testing::StormBoard;
using enum StormBoard::Phase;

void require(bool has_worked, const char* what) {
  if (has_worked) return;
  std::perror(what);
  _exit(1);
}

void nap() { poll(nullptr, 0, 5); }
void open_and_close(const char* path) { require(close(open(path, O_RDONLY)) == 0, path); }
void become_needle(const char* self) { require(execl(self, self, "needle", nullptr) == 0, self); }

pid_t start(const auto& body) {
  const pid_t child = fork();
  require(child >= 0, "fork");
  if (child != 0) return child;
  body();
  _exit(0);
}

void finish(pid_t child) {
  int status = -1;
  require(waitpid(child, &status, 0) > 0 && status == 0, "a child");
}

void produce(const StormBoard& board, StormBoard::Producer& own, const char* path) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (board.phase == kWaiting) nap();
  for (; board.phase == kRaging; ++own.opens) open_and_close(path);
}

void storm(const char* self, const char* path) {
  void* const memory =
      mmap(nullptr, sizeof(StormBoard), PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
  require(memory != MAP_FAILED, path);
  StormBoard& board = *static_cast<StormBoard*>(memory);

  sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* const address = reinterpret_cast<sockaddr*>(&loopback);
  socklen_t size = sizeof(loopback);
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(server, address, size) == 0 && listen(server, SOMAXCONN) == 0 &&
              getsockname(server, address, &size) == 0,
          "a server on loopback");

  for (uint32_t i = 0; i < board.producers; ++i) {
    start([&] { produce(board, board.by_producer.at(i), path); });
  }
  board.pid = getpid();
  for (; board.phase != kOver; nap()) {
    if (board.needles == board.needles_wanted) continue;
    finish(start([&] {
      require(connect(socket(AF_INET, SOCK_STREAM, 0), address, size) == 0, "connect");
      become_needle(self);
    }));
    ++board.needles;
  }
  for (uint32_t i = 0; i < board.producers; ++i) finish(-1);
}

// Each child opens a file, and every fourth also execs.
void brood(const char* self, long count, const char* path) {
  open_and_close(path);
  for (long child = 1; child < count; ++child) {
    start([&] {
      open_and_close(self);
      if (child % 4 == 0) become_needle(self);
    });
  }
  for (long child = 1; child < count; ++child) finish(-1);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job == "storm" && argc == 3) {
    storm(argv[0], argv[2]);
  } else if (job == "brood" && argc == 4) {
    brood(argv[0], std::strtol(argv[2], nullptr, 10), argv[3]);
  } else if (job != "needle") {
    std::fputs("usage: endurance_workload storm BOARD | brood COUNT FILE | needle\n", stderr);
    return 2;
  }
}
