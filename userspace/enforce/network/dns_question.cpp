#include "enforce/network/dns_question.h"

#include <arpa/nameser.h>
#include <resolv.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace saker {
namespace {

constexpr uint16_t kIsAnswer = 0x8000;
constexpr uint16_t kOpcode = 0x7800;
constexpr uint16_t kRecursionDesired = 0x0100;
constexpr uint16_t kRecursionAvailable = 0x0080;

std::string word(unsigned value) {
  return {static_cast<char>(value >> 8), static_cast<char>(value)};
}

// All of a header but its id, for a message that holds one question alone.
std::string header_after_id(unsigned flags) {
  return word(flags) + word(1) + word(0) + word(0) + word(0);
}

bool asks(std::string_view message, std::string_view section) {
  const std::string_view found = message.substr(NS_HFIXEDSZ, section.size());
  const size_t name_size = section.size() - NS_QFIXEDSZ;
  return found.size() == section.size() && found.substr(name_size) == section.substr(name_size) &&
         std::ranges::equal(found.substr(0, name_size), section.substr(0, name_size),
                            [](uint8_t any, uint8_t lower) { return std::tolower(any) == lower; });
}

}  // namespace

std::optional<DnsQuestion> DnsQuestion::parse(std::string_view bytes) {
  DnsMessage message;
  if (!parse_dns(bytes, message) || message.is_answer) return {};
  std::array<uint8_t, NS_MAXCDNAME> name{};
  const int size = dn_comp(message.name.c_str(), name.data(), name.size(), nullptr, nullptr);
  if (size < 0) return {};

  DnsQuestion question;
  question.name_ = message.name;
  question.section_.assign(name.begin(), name.begin() + size);
  question.section_ += word(message.query_type) + word(ns_c_in);
  const bool is_as_rebuilt = asks(bytes, question.section_);
  question.as_asked_ = bytes.substr(0, NS_HFIXEDSZ);
  question.as_asked_ +=
      is_as_rebuilt ? bytes.substr(NS_HFIXEDSZ, question.section_.size()) : question.section_;
  // With an escaped dot, a name in another zone would end as a listed one does.
  question.is_plain_ = is_as_rebuilt && !message.is_cut && (bytes[2] & kOpcode >> 8) == 0 &&
                       message.name.find('\\') == std::string::npos &&
                       message.query_type != ns_t_axfr && message.query_type != ns_t_ixfr;
  return question;
}

std::string DnsQuestion::rebuilt(uint16_t id) const {
  return word(id) + header_after_id(kRecursionDesired) + section_;
}

std::optional<DnsMessage> DnsQuestion::read_answer(std::string_view bytes, uint16_t id) const {
  DnsMessage answer;
  if (!parse_dns(bytes, answer) || !answer.is_answer || answer.id != id || !asks(bytes, section_)) {
    return {};
  }
  return answer;
}

std::string DnsQuestion::reply_with(std::string answer) const {
  answer.replace(0, NS_INT16SZ, as_asked_, 0, NS_INT16SZ);
  answer.replace(NS_HFIXEDSZ, section_.size(), as_asked_, NS_HFIXEDSZ);
  return answer;
}

std::string DnsQuestion::reply_with_error(uint8_t response_code) const {
  const unsigned flags = kIsAnswer | kRecursionDesired | kRecursionAvailable | response_code;
  return reply_with(word(0) + header_after_id(flags) + section_);
}

}  // namespace saker
