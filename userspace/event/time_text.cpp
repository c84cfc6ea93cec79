#include "event/time_text.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include <ctime>
#include <string>

namespace saker {
namespace {

std::string_view format_time(int64_t time_ns, tm* (*split)(const time_t*, tm*), const char* layout,
                             std::string_view zone, TimeBuffer& buffer) {
  const timespec time = absl::ToTimespec(absl::FromUnixNanos(time_ns));
  tm parts{};
  split(&time.tv_sec, &parts);
  const size_t size = strftime(buffer.data(), buffer.size(), layout, &parts);
  const char* const end = fmt::format_to(buffer.data() + size, ".{:09}{}", time.tv_nsec, zone);
  return {buffer.data(), end};
}

}  // namespace

std::string_view format_rfc3339(int64_t time_ns, TimeBuffer& buffer) {
  return format_time(time_ns, gmtime_r, "%Y-%m-%dT%H:%M:%S", "Z", buffer);
}

std::string rfc3339_text(int64_t time_ns) {
  TimeBuffer buffer;
  return std::string(format_rfc3339(time_ns, buffer));
}

std::string_view format_time_of_day(int64_t time_ns, TimeBuffer& buffer) {
  return format_time(time_ns, localtime_r, "%H:%M:%S", "", buffer);
}

std::optional<int64_t> parse_rfc3339(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, {text.data(), text.size()}, &time, nullptr)) return {};
  return absl::ToUnixNanos(time);
}

std::optional<int64_t> parse_duration(std::string_view text) {
  std::string spelled(text);
  // Abseil's largest unit is the hour.
  const bool in_days = spelled.ends_with('d');
  if (in_days) spelled.back() = 'h';
  absl::Duration duration;
  if (!absl::ParseDuration(spelled, &duration) || duration < absl::ZeroDuration()) return {};
  return absl::ToInt64Nanoseconds(in_days ? duration * 24 : duration);
}

std::optional<int64_t> parse_moment(std::string_view text, int64_t now_ns) {
  if (const std::optional<int64_t> time_ns = parse_rfc3339(text)) return time_ns;
  if (const std::optional<int64_t> age_ns = parse_duration(text)) return now_ns - *age_ns;
  const absl::TimeZone zone = absl::LocalTimeZone();
  const std::string today = absl::FormatTime("%Y-%m-%d ", absl::FromUnixNanos(now_ns), zone);
  for (const std::string& spelled : {std::string(text), today + std::string(text)}) {
    for (const char* layout : {"%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d%ET%H:%M:%E*S", "%Y-%m-%d %H:%M",
                               "%Y-%m-%d%ET%H:%M", "%Y-%m-%d"}) {
      absl::Time time;
      if (absl::ParseTime(layout, spelled, zone, &time, nullptr)) return absl::ToUnixNanos(time);
    }
  }
  return {};
}

}  // namespace saker
