#pragma once

#include <string>

#include "policy/policy.h"

namespace saker::policy_load {

// The SHA-256 of what a policy means, in hexadecimal. Names, order and repeats do not count.
std::string digest_of(const Policy& policy);

}  // namespace saker::policy_load
