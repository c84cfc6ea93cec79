#include "sources/kernel/dns_exchanges.h"

#include <netinet/in.h>

#include <algorithm>
#include <tuple>

#include "event/recent_map.h"
#include "sources/kernel/dns_message.h"

namespace saker {
namespace {

constexpr size_t kMaxQuestions = 4096;
constexpr size_t kMaxConnections = 64;
constexpr size_t kMaxEarlySegments = 16;

// The session, the socket's inode, the server, and for a question its id.
using ExchangeKey = std::tuple<SessionKey, uint64_t, IpAddress, uint16_t>;

ExchangeKey key_of(const Event& carrier, uint16_t id) {
  return {carrier.session, carrier.fd.inode, carrier.fd.socket.remote.address, id};
}

struct Asker {
  uint32_t pid = 0;
  uint32_t tid = 0;
};

// One direction of a TCP connection, with its segments put in order.
class Stream {
 public:
  void start(uint32_t sequence) {
    *this = Stream();
    next_ = sequence;
  }

  void add(uint32_t sequence, std::string_view bytes) {
    if (!next_) next_ = sequence;
    if (!append(sequence, bytes)) {
      if (early_.size() < kMaxEarlySegments) early_.emplace_back(sequence, bytes);
      return;
    }
    while (std::erase_if(early_, [this](const auto& e) { return append(e.first, e.second); }) > 0) {
    }
  }

  // Visits each message that is now whole: two bytes of length, and then its own.
  void take_messages(const auto& visit) {
    std::string_view rest = bytes_;
    while (rest.size() >= 2) {
      const size_t size = static_cast<uint8_t>(rest[0]) << 8 | static_cast<uint8_t>(rest[1]);
      if (rest.size() < 2 + size) break;
      visit(rest.substr(2, size));
      rest.remove_prefix(2 + size);
    }
    bytes_.erase(0, bytes_.size() - rest.size());
  }

 private:
  // Returns false for a segment that lies beyond a gap.
  bool append(uint32_t sequence, std::string_view bytes) {
    const uint32_t next = next_.value_or(sequence);
    const auto repeated = static_cast<int32_t>(next - sequence);
    if (repeated < 0) return false;
    bytes.remove_prefix(std::min<size_t>(repeated, bytes.size()));
    bytes_ += bytes;
    next_ = next + static_cast<uint32_t>(bytes.size());
    return true;
  }

  std::optional<uint32_t> next_;
  std::string bytes_;
  std::vector<std::pair<uint32_t, std::string>> early_;
};

struct Connection {
  Asker owner;  // who sent its first packet; TCP may send later ones from any context
  Stream outbound;
  Stream inbound;
};

}  // namespace

struct DnsExchanges::State {
  void report(const Event& carrier, std::string_view bytes, bool is_inbound, Asker sender,
              EventSink& sink);

  RecentMap<ExchangeKey, Asker> questions{kMaxQuestions};
  RecentMap<ExchangeKey, Connection> connections{kMaxConnections};
  DnsMessage message;
};

void DnsExchanges::State::report(const Event& carrier, std::string_view bytes, bool is_inbound,
                                 Asker sender, EventSink& sink) {
  if (!parse_dns(bytes, message) || (is_inbound && !message.is_answer)) return;
  const ExchangeKey key = key_of(carrier, message.id);
  const Asker* const asker = is_inbound ? questions.find(key) : &(questions[key] = sender);
  if (asker == nullptr) return;

  Event event{.type = EventType::kDns,
              .session = carrier.session,
              .pid = asker->pid,
              .tid = asker->tid,
              .is_truncated = carrier.is_truncated || message.is_cut,
              .args = {message.query_type},
              .fd = carrier.fd};
  event.texts[0] = {.text = message.name, .is_present = true};
  // What leaves is a question whatever its flags say: it must not name an address.
  if (is_inbound) {
    event.args = {message.query_type, 1, message.response_code, message.ttl_seconds};
    event.addresses = message.addresses;
  }
  sink.on_event(event);
}

DnsExchanges::DnsExchanges() : state_(std::make_unique<State>()) {}
DnsExchanges::~DnsExchanges() = default;

void DnsExchanges::add(const Event& carrier, const DnsPacket& packet, EventSink& sink) {
  const Asker sender{carrier.pid, carrier.tid};
  if (carrier.fd.socket.protocol != IPPROTO_TCP) {
    state_->report(carrier, carrier.data, packet.is_inbound, sender, sink);
    return;
  }
  Connection& connection = state_->connections[key_of(carrier, 0)];
  if (connection.owner.pid == 0) connection.owner = sender;
  Stream& stream = packet.is_inbound ? connection.inbound : connection.outbound;
  const uint32_t sequence = packet.sequence + (packet.opens_stream ? 1 : 0);
  if (packet.opens_stream) stream.start(sequence);
  stream.add(sequence, carrier.data);
  stream.take_messages([&](std::string_view bytes) {
    state_->report(carrier, bytes, packet.is_inbound, connection.owner, sink);
  });
}

}  // namespace saker
