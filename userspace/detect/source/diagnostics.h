#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "detect/source/mapped_text.h"

namespace saker::detect {

enum class Severity : uint8_t {
  kError,
  kBlindness,  // a warning that a run will detect less than its rules say
  kWarning,
};

struct Problem {
  Severity severity = Severity::kError;
  std::string_view code;  // a stable name for tools
  Origin origin;
  std::string message;
};

struct Position {
  std::string_view file;
  size_t line = 0;          // from 1
  size_t column = 0;        // from 1, in characters
  std::string_view before;  // the source line, cut in two at the column
  std::string_view after;
};

Position locate(Origin origin);

// "FILE:LINE:COLUMN: MESSAGE"
std::string one_line(const Problem& problem);

// With its severity, the source line and a caret, as lines that are safe for a terminal.
std::string with_source(const Problem& problem);

// Collects problems, each once, and up to a limit. They point into the files that were loaded.
class Diagnostics {
 public:
  void add(Problem problem);
  void error(std::string_view code, Origin origin, std::string message) {
    add({Severity::kError, code, origin, std::move(message)});
  }
  void warn(std::string_view code, Origin origin, std::string message) {
    add({Severity::kWarning, code, origin, std::move(message)});
  }

  const std::vector<Problem>& problems() const { return problems_; }
  const Problem* first_error() const;
  size_t errors() const { return errors_; }  // with those past the limit
  size_t warnings() const { return warnings_; }
  bool is_full() const;  // of errors, so that looking for more is wasted
  bool wants_suggestion() const;

 private:
  std::vector<Problem> problems_;
  std::map<std::tuple<const YamlNode*, size_t, std::string>, size_t> known_;
  size_t errors_ = 0;
  size_t warnings_ = 0;
};

}  // namespace saker::detect
