#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "redact/bounds.h"
#include "redact/settings.h"

namespace saker::redact {

// Why a configured regex cannot be used, or nothing. `instructions` adds up the sizes of them all.
std::string fault_of(const std::string& regex, size_t& instructions);

void append_replacement(std::string& out, std::string_view kind);

// Finds and replaces the secrets in a text, in linear time. One thread uses it.
class Scanner {
 public:
  explicit Scanner(const RedactionSettings& settings);
  Scanner(const Scanner&) = delete;
  Scanner& operator=(const Scanner&) = delete;
  ~Scanner();

  // Returns `text` itself when it holds no secret; otherwise a view that holds until the next call.
  // Patterns see each NUL as a space.
  std::string_view scrub(std::string_view text, const CommandParts& parts = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace saker::redact
