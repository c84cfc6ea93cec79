#include <fcntl.h>
#include <liburing.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/kernel/sensor/harness/watch.h"

namespace saker::testing {
namespace {

using IoUring = SensorTest;

class Ring {
 public:
  explicit Ring(unsigned flags = 0) { must(io_uring_queue_init(8, &ring_, flags)); }

  // Fills a request with `prepare`, one of liburing's functions, and queues it.
  io_uring_sqe* queue(auto prepare, auto... arguments) {
    io_uring_sqe* request = io_uring_get_sqe(&ring_);
    prepare(request, arguments...);
    return request;
  }

  // Submits what is queued and returns the result of the next completion.
  int complete() {
    io_uring_cqe* completion = nullptr;
    must(io_uring_submit(&ring_));
    must(io_uring_wait_cqe(&ring_, &completion));
    const int result = completion->res;
    io_uring_cqe_seen(&ring_, completion);
    return result;
  }

  int run(auto prepare, auto... arguments) {
    queue(prepare, arguments...);
    return complete();
  }

  io_uring* get() { return &ring_; }

 private:
  io_uring ring_{};
};

TEST_F(IoUring, AnOpenIsLikeTheOrdinaryCall) {
  const Transcript seen = watch([] {
    create_file("real");
    must(symlink("real", "alias"));
    Ring ring;
    note("fd", must(ring.run(io_uring_prep_openat, AT_FDCWD, "alias", O_RDONLY, 0)));
    ring.run(io_uring_prep_openat, AT_FDCWD, "missing", O_RDONLY, 0);
    open_how how = {.flags = O_CREAT | O_WRONLY, .mode = 0600};
    must(ring.run(io_uring_prep_openat2, must(open(".", O_PATH)), "new", &how));
  });
  seen.expect({"io_uring_setup evt.arg.entries=8",
               "openat raw.is_io_uring=true fd.name=$dir/alias fd.realpath=$dir/real fd.num=$fd "
               "evt.is_open_read=true proc.pid=$pid",
               "openat raw.is_io_uring=true fd.name=$dir/missing evt.res=ENOENT fd.realpath=<NA>",
               "openat2 raw.is_io_uring=true fd.name=$dir/new fd.realpath=$dir/new "
               "evt.is_open_write=true proc.pid=$pid"});
  EXPECT_EQ(seen.count("openat fd.name=$dir/alias evt.res=SUCCESS"), 1);
}

TEST_F(IoUring, NamespaceOperationsGiveTheirPaths) {
  watch([] {
    create_file("a");
    Ring ring;
    must(ring.run(io_uring_prep_mkdirat, AT_FDCWD, "sub", 0750));
    const int sub = must(open("sub", O_PATH));
    must(ring.run(io_uring_prep_renameat, AT_FDCWD, "a", sub, "b", 0));
    must(ring.run(io_uring_prep_linkat, sub, "b", AT_FDCWD, "c", 0));
    must(ring.run(io_uring_prep_symlinkat, "/etc/hostname", sub, "d"));
    must(ring.run(io_uring_prep_unlinkat, sub, "b", 0));
  })
      .expect({"mkdirat raw.is_io_uring=true evt.arg.path=$dir/sub evt.res=SUCCESS",
               "* raw.type~renameat evt.arg.oldpath=$dir/a evt.arg.newpath=$dir/sub/b",
               "linkat evt.arg.oldpath=$dir/sub/b evt.arg.newpath=$dir/c",
               "symlinkat evt.arg.target=/etc/hostname evt.arg.linkpath=$dir/sub/d",
               "unlinkat evt.arg.name=$dir/sub/b evt.res=SUCCESS"});
}

TEST_F(IoUring, NetworkOperationsGiveTheirPeers) {
  watch([] {
    SocketAddress address("127.0.0.2", 8080);
    SocketAddress closed("127.0.0.3", 1);
    const int server = serve(address);
    Ring ring;
    const int client = must(ring.run(io_uring_prep_socket, AF_INET, SOCK_STREAM, 0, 0));
    must(ring.run(io_uring_prep_connect, client, address.get(), address.size()));
    must(ring.run(io_uring_prep_accept, server, nullptr, nullptr, 0));
    ring.run(io_uring_prep_connect, socket(AF_INET, SOCK_STREAM, 0), closed.get(), closed.size());
    const msghdr message = {closed.get(), closed.size()};
    must(ring.run(io_uring_prep_sendmsg, socket(AF_INET, SOCK_DGRAM, 0), &message, 0));
  })
      .expect({"socket raw.is_io_uring=true evt.arg.domain=AF_INET",
               "connect raw.is_io_uring=true fd.sip=127.0.0.2 fd.sport=8080 evt.res=SUCCESS",
               "* raw.type~accept raw.is_io_uring=true fd.sport=8080 fd.cip=127.0.0.1",
               "connect raw.is_io_uring=true fd.sip=127.0.0.3 evt.res=ECONNREFUSED",
               "sendto raw.is_io_uring=true fd.sip=127.0.0.3 fd.sport=1 fd.l4proto=udp"});
}

TEST_F(IoUring, ASuppressedCompletionHidesNothingButTheResult) {
  watch([] {
    create_file("secret");
    SocketAddress address("127.0.0.2", 8080);
    serve(address);
    Ring ring;
    constexpr uint8_t kSilent = IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK;
    ring.queue(io_uring_prep_openat, AT_FDCWD, "secret", O_RDONLY, 0)->flags = kSilent;
    ring.queue(io_uring_prep_connect, socket(AF_INET, SOCK_STREAM, 0), address.get(),
               address.size())
        ->flags = kSilent;
    must(ring.run(io_uring_prep_nop));
  })
      .expect({"openat raw.is_io_uring=true fd.name=$dir/secret evt.is_open_read=true",
               "connect raw.is_io_uring=true fd.sip=127.0.0.2 fd.sport=8080"});
}

TEST_F(IoUring, AnOpenIntoARegisteredSlotIsNotTakenForDescriptorZero) {
  const Transcript seen = watch([] {
    create_file("secret");
    Ring ring;
    must(io_uring_register_files_sparse(ring.get(), 4));
    must(ring.run(io_uring_prep_openat_direct, AT_FDCWD, "secret", O_RDONLY, 0, 0));
  });
  const Fields event = seen.one("openat raw.is_io_uring=true fd.name=$dir/secret evt.res=SUCCESS");
  EXPECT_NE(event["fd.type"], "pipe");
}

TEST_F(IoUring, AConnectOnARegisteredSocketNamesItsPeer) {
  watch([] {
    SocketAddress address("127.0.0.2", 8080);
    serve(address);
    Ring ring;
    const int client = must(socket(AF_INET, SOCK_STREAM, 0));
    must(io_uring_register_files(ring.get(), &client, 1));
    close(client);
    ring.queue(io_uring_prep_connect, 0, address.get(), address.size())->flags = IOSQE_FIXED_FILE;
    must(ring.complete());
  }).expect({"connect raw.is_io_uring=true fd.sip=127.0.0.2 fd.sport=8080"});
}

TEST_F(IoUring, ASilentConnectOnARegisteredSocketNamesItsPeer) {
  watch([] {
    SocketAddress address("127.0.0.2", 8080);
    serve(address);
    Ring ring;
    const int client = must(socket(AF_INET, SOCK_STREAM, 0));
    must(io_uring_register_files(ring.get(), &client, 1));
    ring.queue(io_uring_prep_connect, 0, address.get(), address.size())->flags =
        IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS | IOSQE_IO_LINK;
    must(ring.run(io_uring_prep_nop));
  }).one("connect raw.is_io_uring=true fd.type=ipv4 fd.sip=127.0.0.2 fd.sport=8080");
}

TEST_F(IoUring, AConnectionOpenedByItsFirstSendIsSeenOnce) {
  const Transcript seen = watch([] {
    SocketAddress address("127.0.0.2", 8080);
    serve(address);
    char byte = 'x';
    iovec content = {&byte, 1};
    const msghdr message = {address.get(), address.size(), &content, 1};
    Ring ring;
    ring.run(io_uring_prep_sendmsg, socket(AF_INET, SOCK_STREAM, 0), &message, MSG_FASTOPEN);
    must(sendmsg(socket(AF_INET, SOCK_STREAM, 0), &message, MSG_FASTOPEN));
    must(ring.run(io_uring_prep_connect, socket(AF_INET, SOCK_STREAM, 0), address.get(),
                  address.size()));
  });
  seen.one(
      "sendto raw.is_io_uring=true fd.l4proto=tcp fd.sip=127.0.0.2 fd.sport=8080 proc.pid=$pid");
  EXPECT_EQ(seen.count("sendto"), 1);
  EXPECT_EQ(seen.count("sendmsg"), 1);
}

TEST_F(IoUring, WorkSubmittedByTheKernelsPollingThreadIsSeen) {
  watch([] {
    create_file("secret");
    must(Ring(IORING_SETUP_SQPOLL).run(io_uring_prep_openat, AT_FDCWD, "secret", O_RDONLY, 0));
  }).expect({"openat raw.is_io_uring=true fd.name=$dir/secret proc.pid=$pid"});
}

}  // namespace
}  // namespace saker::testing
