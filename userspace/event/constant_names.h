#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "event/event_type.h"
#include "sys/arena.h"

// The names of Linux's constants, spelled and ordered as Falco's rules expect.
namespace saker {

// Events hold open flags with their x86-64 values on every architecture.
namespace open_flag {
inline constexpr int64_t kAccessMask = 03;
inline constexpr int64_t kWriteOnly = 01;
inline constexpr int64_t kReadWrite = 02;
inline constexpr int64_t kCreate = 0100;
inline constexpr int64_t kTruncate = 01000;
inline constexpr int64_t kDirectory = 0200000;
inline constexpr int64_t kTemporary = 020000000;
inline constexpr int64_t kPathOnly = 010000000;
// Not Linux's: what Falco adds to the flags to say how an open turned out.
inline constexpr int64_t kWasCreated = int64_t{1} << 40;
inline constexpr int64_t kUpperLayer = int64_t{1} << 41;
inline constexpr int64_t kLowerLayer = int64_t{1} << 42;
inline constexpr int64_t kOutcomeMask = kWasCreated | kUpperLayer | kLowerLayer;
}  // namespace open_flag

// arm64 numbers four of the open flags differently.
int64_t open_flags_from_arm64(int64_t flags);

// The name of the value, or its flags' names joined with `|`. Empty when it has none.
std::string_view constant_name(Arena& arena, ParamKind kind, int64_t value);
std::optional<int64_t> parse_constant(ParamKind kind, std::string_view text);

std::string_view errno_name(int64_t code);  // "ENOENT"; empty when unknown
std::optional<int64_t> parse_errno(std::string_view name);

std::string_view capability_names(Arena& arena, uint64_t set);  // joined with spaces
std::optional<uint64_t> parse_capabilities(std::string_view names);

}  // namespace saker
