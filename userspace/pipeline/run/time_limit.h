#pragma once

#include <chrono>
#include <optional>

#include "event/finding.h"
#include "event/session_header.h"
#include "policy/policy.h"

namespace saker {

// A policy's `limits.time`, counted from this object's making.
class TimeLimit {
 public:
  // Both must outlive it. `policy` may be null.
  TimeLimit(const Policy* policy, const SessionHeader& header) : policy_(policy), header_(header) {}

  // The finding that ends the session, the first time that it is overdue.
  std::optional<Finding> check();

 private:
  const Policy* policy_;
  const SessionHeader& header_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool has_expired_ = false;
};

}  // namespace saker
