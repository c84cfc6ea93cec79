#pragma once

#include <string>
#include <string_view>

#include "sys/escape.h"

namespace saker::detect {

// Writes one JSON object, member by member.
class JsonObject {
 public:
  JsonObject& encoded(std::string_view key, std::string_view json) {
    if (text_.size() > 1) text_ += ',';
    append_json_string(text_, key);
    text_.append(":").append(json);
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view value) {
    append_json_string(encoded(key, "").text_, value);
    return *this;
  }
  JsonObject& number(std::string_view key, size_t value) {
    return encoded(key, std::to_string(value));
  }
  JsonObject& flag(std::string_view key, bool value) {
    return encoded(key, value ? "true" : "false");
  }
  JsonObject& texts(std::string_view key, const auto& values) {
    encoded(key, "[");
    for (const auto& value : values) {
      if (text_.back() != '[') text_ += ',';
      append_json_string(text_, value);
    }
    text_ += ']';
    return *this;
  }

  std::string finish() const { return text_ + '}'; }

 private:
  std::string text_ = "{";
};

}  // namespace saker::detect
