#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "event/ip_address.h"

namespace saker {

struct Value;

struct ValueList {
  const Value* items = nullptr;
  size_t size = 0;
};

// A field's value for one event; std::monostate when it is missing. Text and lists are views.
struct Value : std::variant<std::monostate, bool, int64_t, std::string_view, IpAddress, ValueList> {
  using variant::variant;

  bool is_missing() const { return index() == 0; }
  template <typename T>
  const T* as() const {
    return std::get_if<T>(this);
  }
  // The elements of a list, nothing for a missing value, or else the value itself.
  std::span<const Value> elements() const {
    if (const auto* list = as<ValueList>()) return {list->items, list->size};
    return {this, is_missing() ? 0U : 1U};
  }
};

// As a rule's output shows it: <NA> when missing, (a,b) for a list. The bytes are not escaped.
void append_text(std::string& out, const Value& value);

// As JSON, keeping its type; null when missing.
void append_json(std::string& out, const Value& value);

}  // namespace saker
