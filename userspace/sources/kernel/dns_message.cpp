#include "sources/kernel/dns_message.h"

#include <arpa/nameser.h>
#include <resolv.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace saker {
namespace {

// Reads forward through a message. Once a read passes the end, it stays failed.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes)
      : start_(reinterpret_cast<const uint8_t*>(bytes.data())),
        next_(start_),
        end_(start_ + bytes.size()) {}

  bool ok() const { return ok_; }

  std::span<const uint8_t> take(size_t size) {
    ok_ = ok_ && size <= static_cast<size_t>(end_ - next_);
    if (!ok_) return {};
    next_ += size;
    return {next_ - size, size};
  }

  template <typename T>
  T number() {
    uint32_t value = 0;
    for (const uint8_t byte : take(sizeof(T))) value = value << 8 | byte;
    return static_cast<T>(value);
  }

  void read_name(std::string& name) {
    std::array<char, NS_MAXDNAME> text{};
    advance(dn_expand(start_, end_, next_, text.data(), text.size()));
    name = text[0] == '\0' ? "." : text.data();
  }

  void skip_name() { advance(dn_skipname(next_, end_)); }

 private:
  void advance(int size) {
    ok_ = ok_ && size >= 0;
    take(size);
  }

  const uint8_t* start_;
  const uint8_t* next_;
  const uint8_t* end_;
  bool ok_ = true;
};

void read_answer(Cursor& cursor, DnsMessage& message) {
  cursor.skip_name();
  const auto type = cursor.number<uint16_t>();
  cursor.take(sizeof(uint16_t));  // class
  const auto ttl = cursor.number<uint32_t>();
  const std::span<const uint8_t> data = cursor.take(cursor.number<uint16_t>());
  if (!cursor.ok()) return;
  message.ttl_seconds = std::min(message.ttl_seconds, ttl);
  const bool is_v4 = type == ns_t_a && data.size() == 4;
  if (!is_v4 && (type != ns_t_aaaa || data.size() != 16)) return;
  if (message.addresses.size() == kMaxDnsAddresses) {
    message.is_cut = true;
  } else {
    message.addresses.push_back(is_v4 ? IpAddress::from_v4(data.first<4>())
                                      : IpAddress::from_v6(data.first<16>()));
  }
}

}  // namespace

bool parse_dns(std::string_view bytes, DnsMessage& message) {
  Cursor cursor(bytes);
  message.id = cursor.number<uint16_t>();
  const auto flags = cursor.number<uint16_t>();
  const auto questions = cursor.number<uint16_t>();
  const auto answers = cursor.number<uint16_t>();
  cursor.take(2 * sizeof(uint16_t));  // the counts of the last two sections
  if (!cursor.ok() || questions == 0) return false;
  message.is_answer = (flags & 0x8000) != 0;
  message.response_code = flags & 0xF;
  cursor.read_name(message.name);
  message.query_type = cursor.number<uint16_t>();
  cursor.take(sizeof(uint16_t));  // class
  if (!cursor.ok()) return false;
  std::ranges::transform(message.name, message.name.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });

  for (unsigned i = 1; i < questions && cursor.ok(); ++i) {
    cursor.skip_name();
    cursor.take(2 * sizeof(uint16_t));
  }
  message.addresses.clear();
  message.is_cut = questions > 1;
  message.ttl_seconds = UINT32_MAX;
  for (unsigned i = 0; message.is_answer && i < answers && cursor.ok(); ++i) {
    read_answer(cursor, message);
  }
  if (message.ttl_seconds == UINT32_MAX) message.ttl_seconds = 0;
  message.is_cut |= !cursor.ok();
  return true;
}

}  // namespace saker
