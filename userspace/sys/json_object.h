#pragma once

#include <concepts>
#include <string>
#include <string_view>

#include "sys/escape.h"

namespace saker {

// Builds one JSON object. Text may hold any bytes.
class JsonObject {
 public:
  JsonObject& encoded(std::string_view key, std::string_view json) {
    if (!members_.empty()) members_ += ',';
    append_json_string(members_, key);
    members_.append(":").append(json);
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view bytes) {
    append_json_string(encoded(key, "").members_, bytes);
    return *this;
  }
  JsonObject& unless_empty(std::string_view key, std::string_view bytes) {
    return bytes.empty() ? *this : text(key, bytes);
  }
  JsonObject& number(std::string_view key, std::integral auto value) {
    return encoded(key, std::to_string(value));
  }
  JsonObject& flag(std::string_view key, bool value) {
    return encoded(key, value ? "true" : "false");
  }
  JsonObject& list(std::string_view key, const auto& items, const auto& encode) {
    std::string json;
    for (const auto& item : items) json.append(json.empty() ? "" : ",").append(encode(item));
    return encoded(key, '[' + json + ']');
  }
  JsonObject& texts(std::string_view key, const auto& items) {
    return list(key, items, [](std::string_view bytes) {
      std::string json;
      append_json_string(json, bytes);
      return json;
    });
  }

  std::string str() const { return '{' + members_ + '}'; }

 private:
  std::string members_;
};

}  // namespace saker
