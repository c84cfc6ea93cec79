#pragma once

#include <cstdint>
#include <string_view>

#include "event/event.h"
#include "sys/arena.h"

// What the calls on files have in common, whichever registers they use for it.
namespace saker {

inline constexpr int64_t kAtCurrentDirectory = -100;  // AT_FDCWD

// The first parameter of this kind that the type has, or null.
const Param* find_param(EventType type, ParamKind kind);
const Param* find_param(EventType type, std::string_view name);

// The parameter's register, or 0 when there is no such parameter.
int64_t argument_of(const Event& event, const Param* param);

// For the calls that is_open names; creat gives the flags that it implies.
int64_t open_flags(const Event& event);
bool opens_for_writing(const Event& event);

// The path in one of the event's text slots, made absolute.
std::string_view path_in_slot(Arena& arena, const Event& event, size_t slot);

// Where a new symbolic link points, made absolute from the link's directory.
std::string_view symlink_target(Arena& arena, const Event& event);

inline bool succeeded(const Event& event) { return event.has_result && event.result >= 0; }

}  // namespace saker
