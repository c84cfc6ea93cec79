#include "event/file_call.h"

#include "event/arena_text.h"
#include "event/constant_names.h"

namespace saker {
namespace {

template <typename Key>
const Param* find_by(EventType type, Key Param::* member, Key key) {
  for (const Param& param : describe(type).params) {
    if (param.*member == key) return &param;
  }
  return nullptr;
}

}  // namespace

const Param* find_param(EventType type, ParamKind kind) {
  return find_by(type, &Param::kind, kind);
}

const Param* find_param(EventType type, std::string_view name) {
  return find_by(type, &Param::name, name);
}

int64_t argument_of(const Event& event, const Param* param) {
  return param != nullptr && param->reg < event.args.size() ? event.args[param->reg] : 0;
}

int64_t open_flags(const Event& event) {
  if (event.type == EventType::kOpenat) return event.args[2];  // most events, so without a search
  if (event.type == EventType::kCreat) {
    return open_flag::kCreate | open_flag::kWriteOnly | open_flag::kTruncate;
  }
  return argument_of(event, find_param(event.type, ParamKind::kOpenFlags));
}

bool opens_for_writing(const Event& event) {
  const int64_t access = open_flags(event) & open_flag::kAccessMask;
  return access == open_flag::kWriteOnly || access == open_flag::kReadWrite;
}

std::string_view path_in_slot(Arena& arena, const Event& event, size_t slot) {
  const TextArgument& path = event.texts[slot];
  // The base is read as the call returns, by when it is the directory that was asked for.
  if (event.type == EventType::kChdir && succeeded(event) && !path.base.empty()) return path.base;
  return absolute_path(arena, path.base, path.text);
}

std::string_view symlink_target(Arena& arena, const Event& event) {
  return absolute_path(arena, directory_of(path_in_slot(arena, event, 1)), event.texts[0].text);
}

}  // namespace saker
