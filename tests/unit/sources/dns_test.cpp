#include <fmt/core.h>
#include <gtest/gtest.h>
#include <netinet/in.h>

#include <algorithm>
#include <random>

#include "sources/kernel/dns_exchanges.h"
#include "sources/kernel/dns_message.h"
#include "tests/unit/sources/dns_samples.h"

namespace saker::testing {
namespace {

using namespace std::string_literals;

class Dns : public ::testing::Test, public EventSink {
 protected:
  void on_event(const Event& event) override {
    seen += fmt::format("{} {}", event.pid, event.texts[0].text);
    for (const IpAddress& address : event.addresses) seen += "=" + address.to_string();
    seen += event.args[1] != 0 ? fmt::format(" {}s;", event.args[3]) : "?;";
  }

  void add(uint16_t protocol, uint32_t pid, std::string_view bytes, const DnsPacket& packet) {
    Event carrier{.pid = pid, .data = bytes};
    carrier.fd.socket.protocol = protocol;
    exchanges.add(carrier, packet, *this);
  }

  DnsExchanges exchanges;
  std::string seen;
};

TEST_F(Dns, AnAnswerBelongsToWhoeverAsked) {
  add(IPPROTO_UDP, 7, question(), {});
  add(IPPROTO_UDP, 0, answer(), {.is_inbound = true});
  EXPECT_EQ(seen, "7 api.test?;7 api.test=192.0.2.7 30s;");
}

TEST_F(Dns, OnlyAReceivedAnswerToAQuestionNamesAnAddress) {
  add(IPPROTO_UDP, 0, answer(), {.is_inbound = true});
  add(IPPROTO_UDP, 7, answer(), {});
  EXPECT_EQ(seen, "7 api.test?;");
}

TEST_F(Dns, BytesAfterAQuestionDoNotHideIt) {
  add(IPPROTO_UDP, 7, question() + "trailing", {});
  EXPECT_EQ(seen, "7 api.test?;");
}

TEST_F(Dns, SegmentsMayBeSplitRepeatedAndReordered) {
  const std::string stream = framed(answer()) + framed(answer());
  constexpr uint32_t kStart = UINT32_MAX - 20;  // so that the numbers wrap
  std::mt19937 random(2);
  for (int round = 0; round < 200; ++round) {
    std::vector<std::pair<size_t, size_t>> segments;
    for (size_t at = 0, size = 0; at < stream.size(); at += size) {
      size = 12 + random() % 30;
      segments.emplace_back(at, size + random() % 5);
    }
    segments.push_back(segments[random() % segments.size()]);
    std::ranges::shuffle(segments, random);
    seen.clear();
    add(IPPROTO_TCP, 7, "", {.opens_stream = true, .sequence = 99});
    add(IPPROTO_TCP, 0, "", {.is_inbound = true, .opens_stream = true, .sequence = kStart - 1});
    add(IPPROTO_TCP, 0, framed(question()), {.sequence = 100});
    for (const auto& [at, size] : segments) {
      add(IPPROTO_TCP, 0, stream.substr(at, size),
          {.is_inbound = true, .sequence = static_cast<uint32_t>(kStart + at)});
    }
    ASSERT_EQ(seen, "7 api.test?;7 api.test=192.0.2.7 30s;7 api.test=192.0.2.7 30s;");
  }
}

TEST(DnsParser, ACutAnswerKeepsItsQuestionAndSaysSo) {
  DnsMessage message;
  for (size_t size = 0; size < answer().size(); ++size) {
    const bool has_question = size >= question().size();
    ASSERT_EQ(parse_dns(answer().substr(0, size), message), has_question) << size;
    if (has_question) EXPECT_TRUE(message.is_cut && message.addresses.empty()) << size;
  }
}

TEST(DnsParser, RefusesANameThatPointsAtItself) {
  DnsMessage message;
  EXPECT_FALSE(parse_dns(question().substr(0, 12) + "\xc0\x0c\0\1\0\1"s, message));
}

TEST(DnsParser, ADotInsideALabelCannotForgeAParentDomain) {
  DnsMessage message;
  ASSERT_TRUE(parse_dns(question().substr(0, 12) + "\4a.b\n\0\0\1\0\1"s, message));
  EXPECT_EQ(message.name, "a\\.b\\010");
}

}  // namespace
}  // namespace saker::testing
