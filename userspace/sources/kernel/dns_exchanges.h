#pragma once

#include <memory>

#include "event/event.h"

namespace saker {

// What the probes saw of one packet to or from port 53.
struct DnsPacket {
  bool is_inbound = false;
  bool opens_stream = false;  // a TCP SYN
  uint32_t sequence = 0;
};

// Makes kDns events of packets: it joins TCP segments, and pairs answers with their questions, so
// that an answer has the asker's process and one that nobody asked for is ignored. Its memory is
// bounded: past 4,096 open questions or 64 TCP connections, the oldest may be forgotten.
class DnsExchanges {
 public:
  DnsExchanges();
  DnsExchanges(const DnsExchanges&) = delete;
  DnsExchanges& operator=(const DnsExchanges&) = delete;
  ~DnsExchanges();

  // `carrier` has the packet's session, process, socket and payload.
  void add(const Event& carrier, const DnsPacket& packet, EventSink& sink);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace saker
