#include "detect/syntax/scanner.h"

#include <charconv>

namespace saker::detect {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\b' || c == '\r' || c == '\n'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return is_letter(c) || is_digit(c) || c == '_'; }

}  // namespace

void Scanner::rewind(size_t offset) {
  if (!failure_) at_ = offset;
}

std::string_view Scanner::advance(size_t length) {
  const std::string_view token = rest().substr(0, length);
  at_ += token.size();
  return token;
}

bool Scanner::skip_blanks() {
  const std::string_view text = rest();
  return !advance(std::ranges::find_if_not(text, is_blank) - text.begin()).empty();
}

bool Scanner::take(std::string_view token) {
  return rest().starts_with(token) && !advance(token.size()).empty();
}

bool Scanner::take_keyword(std::string_view word) {
  return rest().starts_with(word) && peek_name() == word && take(word);
}

std::string_view Scanner::peek_name() const {
  const std::string_view text = rest();
  if (text.empty() || !is_letter(text[0])) return {};
  size_t length = 1;
  while (length < text.size() &&
         (is_word(text[length]) ||
          (text[length] == '.' && length + 1 < text.size() && is_letter(text[length + 1])))) {
    ++length;
  }
  return text.substr(0, length);
}

std::string_view Scanner::take_name() { return advance(peek_name().size()); }

std::string_view Scanner::take_number() {
  const std::string_view text = rest();
  size_t length = text.starts_with('-') || text.starts_with('+') ? 1 : 0;
  if (length == text.size() || !is_digit(text[length])) return {};
  while (length < text.size() && (is_word(text[length]) || text[length] == '.')) ++length;
  return advance(length);
}

std::string_view Scanner::take_until(std::string_view stops) {
  const std::string_view text = rest();
  const auto ends = [&](char c) { return is_blank(c) || stops.find(c) != std::string_view::npos; };
  return advance(std::ranges::find_if(text, ends) - text.begin());
}

std::optional<std::string> Scanner::take_quoted() {
  const size_t start = at_;
  if (!take("\"") && !take("'")) return {};
  const char quote = source_.text()[start];
  std::string value;
  while (!rest().empty() && rest()[0] != quote) {
    if (rest()[0] == '\\') {
      take_escape(quote, value);
    } else {
      value += advance(1);
    }
  }
  if (advance(1).empty()) {
    rewind(start);
    fail("this quote is never closed");
  }
  return value;
}

void Scanner::take_escape(char quote, std::string& out) {
  // Falco reads a backslash and a space as a backslash.
  constexpr std::string_view kSpelled = "bfnrt \\/";
  constexpr std::string_view kMeant = "\b\f\n\r\t\\\\/";
  const std::string_view text = rest();
  const char letter = text.size() > 1 ? text[1] : '\0';
  unsigned char byte = 0;
  if (letter == quote || kSpelled.find(letter) != std::string_view::npos) {
    out += letter == quote ? quote : kMeant[kSpelled.find(letter)];
    advance(2);
  } else if (letter == 'x' && text.size() >= 4 &&
             std::from_chars(&text[2], &text[2] + 2, byte, 16).ptr == &text[2] + 2) {
    out += static_cast<char>(byte);
    advance(4);
  } else {
    fail(fmt::format(R"(unknown escape '{}'; write \\ for a backslash)", text.substr(0, 2)));
  }
}

void Scanner::fail(std::string message) {
  if (!failure_) failure_ = Problem{Severity::kError, "syntax", origin(), std::move(message)};
  at_ = source_.text().size();
}

void Scanner::fail_expecting(std::string_view what, std::string_view hint) {
  constexpr size_t kShownBytes = 40;
  const std::string_view token =
      rest().substr(0, std::clamp<size_t>(rest().find_first_of(" \t\r\n()"), 1, kShownBytes));
  fail(token.empty() ? fmt::format("expected {}, but the text ends{}", what, hint)
                     : fmt::format("expected {}, found '{}'{}", what, token, hint));
}

}  // namespace saker::detect
