#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sources/kernel/dns_message.h"

namespace saker {

// A question from the workload. Only its name and type are passed on.
class DnsQuestion {
 public:
  // Empty for what is not a question, which gets no reply.
  static std::optional<DnsQuestion> parse(std::string_view bytes);

  const std::string& name() const { return name_; }
  // An ordinary query, of class IN, for one name that needs no escapes.
  bool is_plain() const { return is_plain_; }

  std::string rebuilt(uint16_t id) const;
  // What `bytes` say, if they answer rebuilt(id).
  std::optional<DnsMessage> read_answer(std::string_view bytes, uint16_t id) const;

  // These have the workload's id and its spelling of the name.
  std::string reply_with(std::string answer) const;
  std::string reply_with_error(uint8_t response_code) const;

 private:
  std::string name_;
  std::string section_;   // the question section, in lower case
  std::string as_asked_;  // the header and that section
  bool is_plain_ = false;
};

}  // namespace saker
