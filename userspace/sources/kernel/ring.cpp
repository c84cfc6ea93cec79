#include "sources/kernel/ring.h"

#include <linux/bpf.h>
#include <sys/epoll.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

namespace saker {

void Ring::Unmap::operator()(uint64_t* memory) const { munmap(memory, bytes); }

Result<Ring> Ring::map(int map_fd, size_t bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  const auto map_pages = [map_fd](size_t offset, size_t size, int access) -> Result<Pages> {
    void* const memory =
        mmap(nullptr, size, access, MAP_SHARED, map_fd, static_cast<off_t>(offset));
    if (memory == MAP_FAILED) {
      return fail_system(errno, "cannot map the probes' ring", "try a smaller ring");
    }
    return Pages(static_cast<uint64_t*>(memory), Unmap{size});
  };
  SAKER_LET(reader, map_pages(0, page, PROT_READ | PROT_WRITE));
  SAKER_LET(writers, map_pages(page, page + 2 * bytes, PROT_READ));
  Ring ring;
  ring.reader_ = std::move(reader);
  ring.writers_ = std::move(writers);
  ring.records_ = reinterpret_cast<char*>(ring.writers_.get()) + page;
  ring.bytes_ = bytes;
  ring.waker_.reset(epoll_create1(EPOLL_CLOEXEC));
  epoll_event readable{.events = EPOLLIN};
  if (!ring.waker_ || epoll_ctl(ring.waker_.get(), EPOLL_CTL_ADD, map_fd, &readable) != 0) {
    return fail_system(errno, "cannot wait for the probes' ring");
  }
  return ring;
}

std::optional<std::string_view> Ring::take() {
  constexpr size_t kFetchAheadBytes = 512;
  constexpr size_t kLineBytes = 64;
  for (;;) {
    if (position_ == written_)
      written_ = std::atomic_ref(*writers_).load(std::memory_order_acquire);
    if (position_ == written_) return std::nullopt;
    char* const header = records_ + (position_ & (bytes_ - 1));
    const uint32_t word =
        std::atomic_ref(*reinterpret_cast<uint32_t*>(header)).load(std::memory_order_acquire);
    if ((word & BPF_RINGBUF_BUSY_BIT) != 0) return std::nullopt;
    const size_t size = word & ~uint32_t{BPF_RINGBUF_DISCARD_BIT};
    position_ += (BPF_RINGBUF_HDR_SZ + size + 7) / 8 * 8;
    // The coming records are in the cache of the CPU that wrote them.
    if (written_ - position_ > 2 * kFetchAheadBytes) {
      for (size_t line = 0; line < 4; ++line) {
        __builtin_prefetch(header + kFetchAheadBytes + line * kLineBytes);
      }
    }
    if ((word & BPF_RINGBUF_DISCARD_BIT) == 0) return {{header + BPF_RINGBUF_HDR_SZ, size}};
  }
}

void Ring::give_back() {
  given_back_ = position_;
  std::atomic_ref(*reader_).store(position_, std::memory_order_release);
}

double Ring::fill() const {
  const uint64_t read = std::atomic_ref(*reader_).load();
  const uint64_t unread = std::atomic_ref(*writers_).load() - read;
  return std::min(static_cast<double>(unread) / static_cast<double>(bytes_), 1.0);
}

}  // namespace saker
