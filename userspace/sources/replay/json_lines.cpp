#include "sources/replay/json_lines.h"

#include <poll.h>
#include <unistd.h>

#include <optional>
#include <string>

#include "sessions/flat_event_reader.h"

namespace saker {
namespace {

// Splits a stream at LF, CRLF or CR, none of which can occur inside a JSON value on one line.
class LineReader {
 public:
  LineReader(int fd, const std::function<void()>& on_idle) : fd_(fd), on_idle_(on_idle) {}

  uint64_t line_number() const { return line_number_; }

  // Empty at the end of the stream. The line holds until the next call.
  Result<std::optional<std::string_view>> next() {
    ++line_number_;
    for (size_t size = 0;;) {
      if (follows_cr_ && start_ < buffer_.size()) {
        follows_cr_ = false;
        if (buffer_[start_] == '\n') ++start_;
      }
      const std::string_view rest = std::string_view(buffer_).substr(start_);
      while (size < rest.size() && rest[size] != '\n' && rest[size] != '\r') ++size;
      if (size > kMaxJsonLineBytes) {
        return fail("the line is longer than {} MiB; write one event a line",
                    kMaxJsonLineBytes >> 20);
      }
      if (size < rest.size() || (has_ended_ && size > 0)) {
        follows_cr_ = size < rest.size() && rest[size] == '\r';
        start_ += std::min(size + 1, rest.size());
        return rest.substr(0, size);
      }
      if (has_ended_) return std::nullopt;
      SAKER_TRY(fill());
    }
  }

 private:
  Result<> fill() {
    constexpr size_t kChunkBytes = 65536;
    buffer_.erase(0, std::exchange(start_, 0));
    pollfd readable{.fd = fd_, .events = POLLIN};
    if (poll(&readable, 1, 0) == 0) {
      if (on_idle_) on_idle_();
      poll(&readable, 1, -1);
    }
    const size_t size = buffer_.size();
    buffer_.resize(size + kChunkBytes);
    const ssize_t count = read(fd_, buffer_.data() + size, kChunkBytes);
    const int code = errno;
    buffer_.resize(size + std::max<ssize_t>(count, 0));
    has_ended_ = count == 0;
    if (count < 0 && code != EINTR && code != EAGAIN) return fail_system(code, "cannot read it");
    return {};
  }

  int fd_;
  const std::function<void()>& on_idle_;
  std::string buffer_;
  size_t start_ = 0;
  uint64_t line_number_ = 0;
  bool follows_cr_ = false;
  bool has_ended_ = false;
};

// Null for a blank line.
Result<const Observation*> read_line(FlatEventReader& reader, std::string_view line) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
    return fail("the text is UTF-16; save it as UTF-8");
  }
  // Files that were joined with cat have one on later lines too.
  if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
  if (line.find_first_not_of(" \t") == std::string_view::npos) return nullptr;
  return reader.read_json(line);
}

}  // namespace

Result<> replay_json_lines(int fd, std::string_view name, ObservationSink& sink,
                           const ReplayOptions& options) {
  LineReader lines(fd, options.on_idle);
  FlatEventReader reader;
  const auto at_line = [&](const Error& error) {
    return fail("{}, line {}: {}", name, lines.line_number(), error.message);
  };
  bool has_sent = false;
  while (true) {
    const Result<std::optional<std::string_view>> line = lines.next();
    if (!line) return at_line(line.error());
    if (!*line) break;
    const Result<const Observation*> seen = read_line(reader, **line);
    if (!seen) return at_line(seen.error());
    if (*seen == nullptr) continue;
    if (options.session_id.empty() || (*seen)->session->header().id == options.session_id) {
      sink.on_observation(**seen);
      has_sent = true;
    }
  }
  if (has_sent || options.session_id.empty()) return {};
  return fail("{} has no session {}; leave out --session to see them all", name,
              options.session_id);
}

}  // namespace saker
