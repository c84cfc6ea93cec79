#include "sessions/marks.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "event/arena_text.h"

namespace saker {
namespace {

constexpr char kSeparator = '\x1F';
constexpr std::string_view kCutFlag = "cut";
constexpr size_t kMaxPathBytes = 4095;
constexpr size_t kMaxToolBytes = 128;
constexpr size_t kMaxReasonBytes = 512;

// Cuts between words where it can, since redaction would not know half a secret.
std::string fitted(std::string_view text, size_t max_bytes, bool& was_cut) {
  if (text.size() > max_bytes) {
    was_cut = true;
    const size_t gap = text.find_last_of(" \t\n", max_bytes);
    text = text.substr(0, std::min(gap, max_bytes));
  }
  std::string field(text);
  std::ranges::replace_if(field, [](char c) { return c == '\0' || c == kSeparator; }, ' ');
  return field;
}

// Before Linux 6.4, O_CREAT with O_DIRECTORY makes a file and then fails with ENOTDIR.
bool is_idle_open(const Event& call) {
  if (call.result != -ENOTDIR || !call.has_result || call.is_io_uring) return false;
  if (call.type != EventType::kOpenat && call.type != EventType::kOpen) return false;
  const int64_t flags = call.args[call.type == EventType::kOpenat ? 2 : 1];
  return (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == 0;
}

}  // namespace

std::string mark_path(const Claim& claim) {
  bool was_cut = false;
  std::string tail = kSeparator + fitted(claim.tool, kMaxToolBytes, was_cut);
  tail += kSeparator + fitted(claim.reason, kMaxReasonBytes, was_cut);
  const size_t room = kMaxPathBytes - kMarkPathPrefix.size() - tail.size() - kCutFlag.size() - 1;
  std::string path = std::string(kMarkPathPrefix) + fitted(claim.text, room, was_cut) + tail;
  if (was_cut) path.append(1, kSeparator).append(kCutFlag);
  return path;
}

std::optional<Event> as_mark(const Event& call) {
  std::string_view fields = call.texts[0].text;
  if (!is_idle_open(call) || !fields.starts_with(kMarkPathPrefix)) return std::nullopt;
  fields.remove_prefix(kMarkPathPrefix.size());
  Event mark{.type = EventType::kMark,
             .session = call.session,
             .number = call.number,
             .time_ns = call.time_ns,
             .pid = call.pid,
             .tid = call.tid};
  for (TextArgument& field : mark.texts) {
    field.text = take_until(fields, kSeparator);
    field.is_present = !field.text.empty();
  }
  mark.is_truncated = call.is_truncated || fields.starts_with(kCutFlag);
  return mark;
}

}  // namespace saker
