#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace saker {

inline constexpr int64_t kNanosPerSecond = 1'000'000'000;

using TimeBuffer = std::array<char, 48>;

// 2026-01-02T03:04:05.000000006Z
std::string_view format_rfc3339(int64_t time_ns, TimeBuffer& buffer);
std::string rfc3339_text(int64_t time_ns);

// 03:04:05.000000006, in local time.
std::string_view format_time_of_day(int64_t time_ns, TimeBuffer& buffer);

std::optional<int64_t> parse_rfc3339(std::string_view text);

// "250ms", "10s", "1h30m" or "2d", in nanoseconds. Refuses negative ones.
std::optional<int64_t> parse_duration(std::string_view text);

// A moment as people type it: RFC 3339; a local date, date and time, or time of day on the day of
// `now_ns`; or a duration before `now_ns`.
std::optional<int64_t> parse_moment(std::string_view text, int64_t now_ns);

}  // namespace saker
