#include <cmath>
#include <nlohmann/json.hpp>

#include "event/arena_text.h"
#include "event/flat_event.h"
#include "sys/escape.h"

namespace saker {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kExample = R"({"evt.type": "openat", "fd.name": "/etc/passwd"})";

// Takes one object whose values are scalars or lists of scalars, and stops at anything else.
class FlatObjectHandler {
 public:
  FlatObjectHandler(Arena& arena, std::vector<FlatField>& fields)
      : arena_(arena), fields_(fields) {}

  const std::string& problem() const { return problem_; }

  bool null() { return add({}); }
  bool boolean(bool truth) { return add(truth); }
  bool number_integer(int64_t number) { return add(number); }
  bool number_unsigned(uint64_t number) { return add(static_cast<int64_t>(number)); }
  bool string(const std::string& text) { return add(keep(text)); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }

  bool number_float(double number, const std::string& text) {
    // Data frames write whole numbers as 443.0. Beyond this size a double has lost digits.
    constexpr double kMaxExact = 0x1p53;
    if (std::abs(number) < kMaxExact && number == std::trunc(number)) {
      return add(static_cast<int64_t>(number));
    }
    if (fields_.empty()) return not_an_object();
    return refuse(
        fmt::format("{} is {:.40}; write a whole number of at most 64 bits", key(), text));
  }

  bool start_object(size_t /*size*/) {
    if (!std::exchange(is_inside_, true)) return true;
    return refuse(fmt::format("{} holds an object; events are flat, as in {}", key(), kExample));
  }

  bool key(const std::string& name) {
    fields_.push_back({.name = keep(name)});
    return true;
  }

  static bool end_object() { return true; }

  bool start_array(size_t /*size*/) {
    if (!is_inside_) return not_an_object();
    if (!std::exchange(is_in_list_, true)) return true;
    return refuse(fmt::format("{} holds a list within a list; write one flat list", key()));
  }

  bool end_array() {
    const std::span<Value> items = arena_.allocate<Value>(items_.size());
    std::ranges::copy(items_, items.begin());
    items_.clear();
    is_in_list_ = false;
    return add(list_of(items));
  }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& error) {
    std::string_view cause = error.what();
    const size_t dash = cause.find(" - ");
    if (dash != std::string_view::npos) cause.remove_prefix(dash + 3);
    return refuse(fmt::format("invalid JSON at column {} ({:.100}); write one whole object a line",
                              position, cause.substr(0, cause.find(';'))));
  }

 private:
  std::string key() const { return fmt::format("'{:.80}'", fields_.back().name); }

  std::string_view keep(const std::string& text) {
    constexpr char kRawByteLead = '\xEE';  // in UTF-8, of the characters that stand for raw bytes
    return text.find(kRawByteLead) == std::string::npos ? arena_.copy(text)
                                                        : arena_.copy(bytes_from_json_text(text));
  }

  bool add(const Value& value) {
    if (!is_inside_) return not_an_object();
    if (is_in_list_) {
      items_.push_back(value);
    } else {
      fields_.back().value = value;
    }
    return true;
  }

  bool not_an_object() {
    return refuse(fmt::format("expected one JSON object a line, as in {}", kExample));
  }

  bool refuse(std::string problem) {
    problem_ = std::move(problem);
    return false;
  }

  Arena& arena_;
  std::vector<FlatField>& fields_;
  std::vector<Value> items_;
  std::string problem_;
  bool is_inside_ = false;
  bool is_in_list_ = false;
};

}  // namespace

Result<> parse_flat_event(std::string_view json, Arena& arena, std::vector<FlatField>& fields) {
  fields.clear();
  // The parser would take a NUL for the end, and drop whatever follows it.
  if (const size_t nul = json.find('\0'); nul != std::string_view::npos) {
    return fail("a NUL byte at column {}; events are JSON text in UTF-8", nul + 1);
  }
  FlatObjectHandler handler(arena, fields);
  if (Json::sax_parse(json.begin(), json.end(), &handler)) return {};
  return fail("{}", handler.problem());
}

}  // namespace saker
