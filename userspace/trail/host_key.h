#pragma once

#include <string>

#include "trail/keys.h"

// The key that signs trails when none is named. It lives in the state directory.
namespace saker {

// Makes the key on first use. Processes that race to do so all get the same one.
Result<PrivateKey> host_key();

std::string host_key_path();

// Anyone may read this file.
std::string host_public_key_path();

}  // namespace saker
