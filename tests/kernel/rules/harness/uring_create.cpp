// uring_create PATH: opens a file for writing through io_uring.

#include <fcntl.h>
#include <liburing.h>

int main(int argc, char** argv) {
  io_uring ring{};
  if (argc != 2 || io_uring_queue_init(1, &ring, 0) != 0) return 2;
  io_uring_prep_openat(io_uring_get_sqe(&ring), AT_FDCWD, argv[1], O_WRONLY | O_CREAT, 0600);
  io_uring_cqe* completion = nullptr;
  if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &completion) != 0) return 2;
  return completion->res >= 0 ? 0 : 1;
}
