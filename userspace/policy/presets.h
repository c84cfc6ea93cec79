#pragma once

#include "policy/policy.h"

namespace saker {

// A preset is built in, so its file cannot be edited.
inline bool is_from_preset(const Clause& clause) {
  return clause.file.starts_with("rules/policies/");
}

}  // namespace saker
