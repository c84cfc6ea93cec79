// The filters, run by the kernel on made-up frames that go nowhere.

#include "tests/kernel/veth/frames.h"

#include <random>

#include "enforce/veth/veth_filters.h"
#include "policy/evaluator.h"
#include "tests/kernel/policy_network/harness/generated_ranges.h"

namespace saker::testing {
namespace {

constexpr const char* kInside4 = "198.51.100.2";
constexpr const char* kInside6 = "2001:db8:1::2";

class Frames : public NetworkTest {
 protected:
  void load(const std::string& network) {
    policy_ = policy_of(network);
    Result<VethFilters> loaded =
        load_veth_filters(with_domains_as_ranges(policy_), filter_mark("test"), {});
    if (!loaded) throw std::runtime_error(loaded.error().message);
    filters_ = std::move(*loaded);
  }

  std::string sent(const Frame& frame) const {
    return verdict_of(filters_[1].get(), frame.bytes());
  }
  std::string received(const Frame& frame) const {
    return verdict_of(filters_[0].get(), frame.bytes());
  }

  Policy policy_;
  VethFilters filters_;
};

TEST_F(Frames, AreJudgedAsTheEvaluatorJudges) {
  int forbidden = 0;
  int total = 0;
  for (unsigned seed = 1; seed <= 20; ++seed) {
    load(generated_ranges(seed));
    const Evaluator evaluator(policy_);
    std::mt19937 random(seed);
    for (int i = 0; i < 500; ++i, ++total) {
      const bool is_v4 = random() % 2 == 0;
      const std::string host = is_v4 ? fmt::format("192.0.2.{}", random() % 64)
                                     : fmt::format("2001:db8::{:x}", random() % 64);
      const auto port =
          static_cast<uint16_t>(random() % 4 == 0 ? 65535 - random() % 4 : 1018 + random() % 12);
      const uint8_t protocol =
          std::array<uint8_t, 3>{IPPROTO_TCP, IPPROTO_UDP, IPPROTO_ICMP}[i % 3];
      const auto at = [&](const std::string& address) {
        return Endpoint{IpAddress::parse(address).value(),
                        protocol == IPPROTO_ICMP ? uint16_t{0} : port};
      };
      const Frame frame{is_v4 ? kInside4 : kInside6, 40000, host, port, protocol};
      const char* const refusal = protocol == IPPROTO_TCP ? "reset" : "dropped";
      const bool may_reach = !evaluator.reach(at(host), {}, false);
      forbidden += may_reach ? 0 : 1;
      ASSERT_EQ(sent(frame), may_reach ? "passed" : refusal) << host << " " << port << " " << seed;
      const bool may_hear = protocol == IPPROTO_ICMP || !evaluator.listen(at(host)) ||
                            !evaluator.listen(at("::")) ||
                            (is_v4 && !evaluator.listen(at("0.0.0.0")));
      ASSERT_EQ(received(frame), may_hear ? "passed" : refusal)
          << host << " " << port << " " << seed;
    }
  }
  EXPECT_GT(forbidden, total / 10);
  EXPECT_LT(forbidden, total * 99 / 100);
}

TEST_F(Frames, ThatHideTheirPortsOrRouteAreDropped) {
  load(R"(allow: ["192.0.2.1:53", "[2001:db8::1]:53", "192.0.2.9:*", "[2001:db8::9]:*"])");
  const Frame v4{kInside4, 40000, "192.0.2.1", 53, IPPROTO_UDP};
  const Frame v6{kInside6, 40000, "2001:db8::1", 53, IPPROTO_UDP};
  const auto changed = [this](Frame frame, auto Frame::* field, auto value, const char* to = "") {
    frame.*field = value;
    if (*to != '\0') frame.to = to;
    return sent(frame);
  };
  EXPECT_EQ(sent(v4), "passed");
  EXPECT_EQ(sent(v6), "passed");
  EXPECT_EQ(changed(v4, &Frame::ipv4_fragment, uint16_t{0x4000}), "passed");  // "do not fragment"
  for (const uint16_t fragment : {0x2000, 0x0001}) {
    EXPECT_EQ(changed(v4, &Frame::ipv4_fragment, fragment), "dropped");
    EXPECT_EQ(changed(v4, &Frame::ipv4_fragment, fragment, "192.0.2.9"), "passed");
  }
  EXPECT_EQ(changed(v6, &Frame::ipv6_header, IPPROTO_FRAGMENT), "dropped");
  EXPECT_EQ(changed(v6, &Frame::ipv6_header, IPPROTO_FRAGMENT, "2001:db8::9"), "passed");
  for (const int header : {int{IPPROTO_HOPOPTS}, int{IPPROTO_ROUTING}, int{IPPROTO_DSTOPTS}}) {
    EXPECT_EQ(changed(v6, &Frame::ipv6_header, header, "2001:db8::9"), "dropped") << header;
  }
  EXPECT_EQ(changed(v4, &Frame::ipv4_options, "\1\1\1\1", "192.0.2.9"), "dropped");
  EXPECT_EQ(changed(v4, &Frame::has_vlan_tag, true), "dropped");
  EXPECT_EQ(changed(v4, &Frame::protocol, uint8_t{IPPROTO_SCTP}), "dropped");
  EXPECT_EQ(changed(v6, &Frame::to, "::ffff:192.0.2.1"), "dropped");
  EXPECT_EQ(verdict_of(filters_[1].get(), v4.bytes().substr(0, 14 + 20 + 3)), "dropped");

  load(R"(listen: [])");
  EXPECT_EQ(changed(v4, &Frame::has_vlan_tag, true), "passed");
  EXPECT_EQ(received(v4.answer(0)), "dropped");
  EXPECT_EQ(sent(v4), "passed");
  EXPECT_EQ(received(v4.answer(0)), "passed");
}

TEST_F(Frames, AnswerOnlyAConnectionThatCameFromOutside) {
  load(R"(allow: ["198.51.100.2:80"], listen: ["0.0.0.0:80"])");
  const Frame call{"192.0.2.1", 22, kInside4, 80};
  for (const uint8_t flags : {kAck, uint8_t{kSyn | kAck}, kReset}) {
    EXPECT_EQ(sent(call.answer(flags)), "dropped");
  }
  EXPECT_EQ(received(call), "passed");
  EXPECT_EQ(sent(call.answer(kSyn | kAck)), "passed");
  EXPECT_EQ(sent(call.answer(kAck)), "passed");
  EXPECT_EQ(sent(call.answer(kSyn)), "reset");
  EXPECT_EQ(sent({kInside4, 80, "192.0.2.1", 23, IPPROTO_TCP, kAck}), "dropped");
  EXPECT_EQ(sent({kInside4, 80, "192.0.2.1", 22, IPPROTO_UDP}), "dropped");

  const Frame unlisted{"192.0.2.1", 22, kInside4, 81};
  EXPECT_EQ(received(unlisted), "reset");
  EXPECT_EQ(sent(unlisted.answer(kSyn | kAck)), "dropped");

  const Frame sent_to_itself{"192.0.2.7", 22, kInside4, 80};
  EXPECT_EQ(sent(sent_to_itself), "passed");
  EXPECT_EQ(received(sent_to_itself), "passed");
  EXPECT_EQ(sent(sent_to_itself.answer(kAck)), "dropped");
}

TEST_F(Frames, OfAnOlderConnectionGoOnOnlyFromAServersPort) {
  load("allow: []");
  for (const auto& [port, outcome] : {std::pair{15999, "passed"}, std::pair{16000, "dropped"}}) {
    const Frame middle{"192.0.2.1", 443, kInside4, static_cast<uint16_t>(port), IPPROTO_TCP, kAck};
    EXPECT_EQ(received(middle), "passed");
    EXPECT_EQ(sent(middle.answer(kAck)), outcome);
  }
}

TEST_F(Frames, OfNeighbourDiscoveryStayOnTheLink) {
  load("allow: []");
  const auto solicitation = [](const char* to) {
    return Frame{kInside6, 0, to, 0, IPPROTO_ICMPV6, 135};
  };
  EXPECT_EQ(sent(solicitation("ff02::1:ff00:1")), "passed");
  EXPECT_EQ(sent(solicitation("fe80::1")), "passed");
  const Frame far = solicitation("2001:db8::1");
  Frame routed = far.answer(135);
  routed.hop_limit = 254;
  EXPECT_EQ(received(routed), "passed");
  EXPECT_EQ(sent(far), "dropped");
  EXPECT_EQ(received(far.answer(135)), "passed");
  EXPECT_EQ(sent(far), "passed");
  EXPECT_EQ(sent({kInside6, 0, "ff02::1", 0, IPPROTO_ICMPV6, 134}), "dropped");  // "I am a router"
  EXPECT_EQ(sent({kInside6, 0, "ff02::16", 0, IPPROTO_ICMPV6, 143, 1, "", 0, IPPROTO_HOPOPTS}),
            "passed");
}

TEST_F(Frames, MayGoWhereADomainCouldLead) {
  load(R"(allow: ["api.example.com:443", "*.example.org:443"])");
  const Evaluator evaluator(policy_);
  const std::string names[] = {"api.example.com"};
  for (const std::string host :
       {"9.255.255.255", "10.0.0.0", "10.255.255.255", "11.0.0.0", "100.63.255.255", "100.64.0.0",
        "169.254.1.1", "172.31.0.1", "172.32.0.1", "192.0.2.1", "224.0.0.1", "::2", "2001:db8::1",
        "fbff::1", "fd00::1", "fe80::1", "ff02::1"}) {
    for (const uint16_t port : {53, 443, 444}) {
      const IpAddress address = IpAddress::parse(host).value();
      EXPECT_EQ(sent({address.is_v4() ? kInside4 : kInside6, 40000, host, port}),
                evaluator.reach({address, port}, names, false) ? "reset" : "passed")
          << host << " " << port;
    }
  }
}

}  // namespace
}  // namespace saker::testing
