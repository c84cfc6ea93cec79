#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "event/flat_event.h"
#include "event/given_fields.h"

namespace saker::flat {

enum class Typing : uint8_t { kStrict, kLoose };

// One flat event's fields, checked against the field table.
class GivenValues {
 public:
  static constexpr size_t kMaxFields = 1024;

  // Copies what it keeps into `arena`.
  Result<> assign(std::span<const FlatField> fields, Typing typing, Arena& arena);

  // Makes the field read as `value`, unless it was given.
  void imply(std::string_view name, const Value& value);

  const GivenFields& fields() const { return fields_; }
  std::optional<int64_t> time_ns() const { return time_ns_; }
  bool has_any(std::initializer_list<std::string_view> prefixes) const;

  // Empty when the field was not given. Of a list, the first element.
  template <typename T>
  std::optional<T> get(std::string_view name, std::string_view key = {}) const {
    const std::span<const Value> values = list(name, key);
    const T* const value = values.empty() ? nullptr : values.front().as<T>();
    return value == nullptr ? std::nullopt : std::optional(*value);
  }

  // Of the first of these fields that was given.
  template <typename T>
  std::optional<T> first_of(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (const std::optional<T> value = get<T>(name)) return value;
    }
    return {};
  }

  std::optional<std::string_view> text(std::string_view name) const {
    return get<std::string_view>(name);
  }
  std::optional<int64_t> number(std::string_view name) const { return get<int64_t>(name); }
  bool holds(std::string_view name) const { return get<bool>(name).value_or(false); }

  std::span<const Value> list(std::string_view name, std::string_view key = {}) const {
    const Value* const value = fields_.find(name, key);
    return value == nullptr ? std::span<const Value>() : value->elements();
  }

  // Sets `target` if the field was given.
  template <typename Number>
  void take_number(std::string_view name, Number& target) const {
    if (const std::optional<int64_t> value = number(name)) target = static_cast<Number>(*value);
  }

 private:
  Result<const FieldRef*> find_ref(std::string_view name);
  Result<> take_time(const Value& value);

  std::map<std::string, FieldRef, std::less<>> refs_;
  GivenFields fields_;
  std::optional<int64_t> time_ns_;
};

}  // namespace saker::flat
