#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "detect/source/diagnostics.h"

namespace saker::detect {

// The tokens of a condition. The first failure is kept and moves the scanner to the end of the
// text, so a parser needs no checks to unwind.
class Scanner {
 public:
  Scanner(const MappedText& source, size_t offset) : source_(source), at_(offset) {}

  size_t offset() const { return at_; }
  void rewind(size_t offset);
  Origin origin() const { return source_.origin(at_); }
  std::string_view rest() const { return std::string_view(source_.text()).substr(at_); }

  bool skip_blanks();
  bool take(std::string_view token);
  bool take_keyword(std::string_view word);  // only when no letter, digit or dot goes on from it

  // Each is empty when the text does not start with one.
  std::string_view peek_name() const;  // a macro's, or with dots a field's
  std::string_view take_name();
  std::string_view take_number();
  std::string_view take_until(std::string_view stops);  // or a blank
  std::optional<std::string> take_quoted();

  void fail(std::string message);
  // "expected WHAT, found 'TOKEN'", and the hint.
  void fail_expecting(std::string_view what, std::string_view hint = {});
  const std::optional<Problem>& failure() const { return failure_; }

 private:
  std::string_view advance(size_t length);
  void take_escape(char quote, std::string& out);

  const MappedText& source_;
  size_t at_;
  std::optional<Problem> failure_;
};

}  // namespace saker::detect
