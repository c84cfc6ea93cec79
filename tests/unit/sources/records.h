#pragma once

#include <string>
#include <string_view>

#include "bpf/events.h"

namespace saker::testing {

template <typename T>
std::string_view raw_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(value)};
}

// Builds a record as the probes would.
class RecordBuilder {
 public:
  explicit RecordBuilder(const wire_header& header) : header_(header) {}

  RecordBuilder& add(uint16_t kind, std::string_view body, uint16_t flags = 0) {
    const wire_section section{kind, flags, static_cast<uint32_t>(body.size())};
    sections_.append(raw_bytes(section)).append(body);
    sections_.resize((sections_.size() + 7) / 8 * 8);
    return *this;
  }

  std::string bytes() const {
    wire_header header = header_;
    header.size = static_cast<uint32_t>(sizeof(header) + sections_.size());
    return std::string(raw_bytes(header)) + sections_;
  }

 private:
  wire_header header_;
  std::string sections_;
};

}  // namespace saker::testing
