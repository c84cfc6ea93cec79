#pragma once

#include <cstdint>
#include <vector>

#include "event/event.h"

namespace saker {

// Looks up each user and group that a session shows, once, so that the trail holds their names.
class AccountNames {
 public:
  static constexpr size_t kMaxIds = 1024;  // of each kind; a workload can make up any number

  // Sends kUserInfo and kGroupInfo for the ids that are new in the event.
  void introduce(const Event& event, EventSink& sink);

 private:
  void introduce_user(SessionKey session, uint32_t uid, EventSink& sink);
  void introduce_group(SessionKey session, uint32_t gid, EventSink& sink);

  std::vector<uint32_t> users_;
  std::vector<uint32_t> groups_;
};

}  // namespace saker
