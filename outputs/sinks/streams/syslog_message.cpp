#include "outputs/sinks/streams/syslog_message.h"

#include <algorithm>
#include <ctime>

#include "event/time_text.h"
#include "sys/escape.h"
#include "sys/nearest_word.h"

namespace saker::outputs {
namespace {

constexpr int kSeverities = 8;
constexpr size_t kMaxHostBytes = 255;
constexpr size_t kMaxIdBytes = 100;

// In the order of their numbers.
constexpr std::string_view kFacilities[] = {
    "kern",   "user",   "mail",     "daemon", "auth",   "syslog", "lpr",    "news",
    "uucp",   "cron",   "authpriv", "ftp",    "ntp",    "audit",  "alert",  "clock",
    "local0", "local1", "local2",   "local3", "local4", "local5", "local6", "local7"};

// Receivers undo escapes in different ways, and build file names of these fields.
std::string plain_word(std::string_view text, size_t max_bytes) {
  std::string word(text.empty() ? "-" : text.substr(0, max_bytes));
  for (char& c : word) {
    const bool is_plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') ||
                          (c >= 'A' && c <= 'Z') || c == '-' || c == ':' ||
                          (c == '.' && &c != word.data());
    if (!is_plain) c = '_';
  }
  return word;
}

std::string_view message_id(RecordKind kind) {
  switch (kind) {
    case RecordKind::kFinding:
      return "finding";
    case RecordKind::kEvent:
      return "event";
    case RecordKind::kCheckpoint:
      return "checkpoint";
    case RecordKind::kHeartbeat:
      return "heartbeat";
  }
  return "-";
}

int priority_value(const Document& document, int facility) {
  static_assert(static_cast<int>(Priority::kEmergency) == 0 &&
                static_cast<int>(Priority::kDebug) == kSeverities - 1);
  return facility * kSeverities + static_cast<int>(document.priority);
}

}  // namespace

Result<int> parse_facility(std::string_view name) {
  const auto* const found = std::ranges::find(kFacilities, name);
  if (found != std::end(kFacilities)) return static_cast<int>(found - kFacilities);
  const std::string guess = did_you_mean(name, kFacilities);
  return fail("'{}' is no syslog facility{}", for_terminal(name),
              guess.empty() ? "; use one such as user, daemon, authpriv or local0" : guess);
}

std::string syslog_message(const Document& document, int facility) {
  const int64_t time_ns = std::max<int64_t>(document.time_ns, 0);
  const time_t seconds = time_ns / kNanosPerSecond;
  tm utc{};
  gmtime_r(&seconds, &utc);
  const std::string session =
      document.session_id.empty()
          ? ""
          : fmt::format(R"( session="{}")", plain_word(document.session_id, kMaxIdBytes));
  // Saker has no enterprise number; 32473 is the one for examples. A BOM before the body would keep
  // receivers from parsing it.
  return fmt::format(
      R"(<{}>1 {:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z {} saker - {} [saker@32473 id="{}"{}] {})",
      priority_value(document, facility), utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday,
      utc.tm_hour, utc.tm_min, utc.tm_sec, time_ns % kNanosPerSecond / 1000,
      plain_word(document.hostname, kMaxHostBytes), message_id(document.kind),
      plain_word(document.id, kMaxIdBytes), session, document.body);
}

std::string local_syslog_message(const Document& document, int facility) {
  constexpr std::string_view kMonths[] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                          "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const time_t seconds = document.time_ns / kNanosPerSecond;
  tm local{};
  localtime_r(&seconds, &local);
  return fmt::format("<{}>{} {:2} {:02}:{:02}:{:02} saker: {}", priority_value(document, facility),
                     kMonths[local.tm_mon], local.tm_mday, local.tm_hour, local.tm_min,
                     local.tm_sec, document.body);
}

}  // namespace saker::outputs
