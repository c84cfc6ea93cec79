#pragma once

#include <string>
#include <string_view>

#include "event/finding.h"

namespace saker {

// What a policy made of one event. The rest is filled only when it `is_violated`.
struct PolicyVerdict {
  bool is_violated = false;
  std::string_view outcome;  // "denied", "killed" or "allowed"
  std::string clause;        // "policy:key:entry"
  std::string target;
  std::string remedy;
  Action kernel_action = Action::kAlert;  // what enforcement had done before user space heard of it
};

}  // namespace saker
