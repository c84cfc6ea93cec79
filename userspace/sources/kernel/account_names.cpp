#include "sources/kernel/account_names.h"

#include <grp.h>
#include <pwd.h>

#include <algorithm>

namespace saker {
namespace {

// A group's entry lists its members, so it can be long.
constexpr size_t kEntryBytes = size_t{256} << 10;

bool is_new(std::vector<uint32_t>& seen, uint32_t id) {
  if (id == kUnsetId || seen.size() == AccountNames::kMaxIds) return false;
  if (std::ranges::find(seen, id) != seen.end()) return false;
  seen.push_back(id);
  return true;
}

TextArgument text(const char* value) {
  return {.text = value != nullptr ? value : "", .is_present = true};
}

}  // namespace

void AccountNames::introduce(const Event& event, EventSink& sink) {
  if (event.thread != nullptr) {
    const Credentials& ids = event.thread->credentials;
    for (const uint32_t uid : {ids.euid, ids.uid, ids.loginuid}) {
      introduce_user(event.session, uid, sink);
    }
    for (const uint32_t gid : {ids.egid, ids.gid}) introduce_group(event.session, gid, sink);
    return;
  }
  const EventTypeInfo& type = describe(event.type);
  if (type.category != EventCategory::kUser) return;
  for (const Param& param : type.params) {
    if (param.kind != ParamKind::kUid && param.kind != ParamKind::kGid) continue;
    const auto id = static_cast<uint32_t>(event.args[param.reg]);
    if (param.kind == ParamKind::kUid) introduce_user(event.session, id, sink);
    if (param.kind == ParamKind::kGid) introduce_group(event.session, id, sink);
  }
}

void AccountNames::introduce_user(SessionKey session, uint32_t uid, EventSink& sink) {
  if (!is_new(users_, uid)) return;
  std::vector<char> buffer(kEntryBytes);
  passwd entry{};
  passwd* found = nullptr;
  if (getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr)
    return;
  sink.on_event({.type = EventType::kUserInfo,
                 .session = session,
                 .args = {uid},
                 .texts = {text(entry.pw_name), text(entry.pw_dir), text(entry.pw_shell)}});
}

void AccountNames::introduce_group(SessionKey session, uint32_t gid, EventSink& sink) {
  if (!is_new(groups_, gid)) return;
  std::vector<char> buffer(kEntryBytes);
  group entry{};
  group* found = nullptr;
  if (getgrgid_r(gid, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr)
    return;
  sink.on_event({.type = EventType::kGroupInfo,
                 .session = session,
                 .args = {gid},
                 .texts = {text(entry.gr_name)}});
}

}  // namespace saker
