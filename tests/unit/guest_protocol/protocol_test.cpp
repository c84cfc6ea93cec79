#include <gtest/gtest.h>

#include <random>

#include "policy/load/digest.h"
#include "policy/placement.h"
#include "sources/guest/protocol/codec.h"
#include "sources/guest/protocol/placement.h"
#include "sys/sha256.h"

namespace saker::guest {
namespace {

using namespace std::string_literals;
using Status = FrameReader::Status;
using Texts = std::vector<std::string>;

std::string framed(uint8_t type, std::string_view payload) {
  std::string bytes;
  append_frame(bytes, {type, payload});
  return bytes;
}

// The payloads, with a word for each fault.
Texts read_all(std::string_view bytes, size_t piece_bytes = SIZE_MAX,
               FrameReader reader = FrameReader()) {
  Texts seen;
  for (; !bytes.empty(); bytes.remove_prefix(std::min(piece_bytes, bytes.size()))) {
    for (std::string_view piece = bytes.substr(0, piece_bytes); !piece.empty();) {
      const Status status = reader.read(piece);
      if (status == Status::kFrame) seen.emplace_back(reader.frame().payload);
      if (status == Status::kDamaged) seen.emplace_back("damaged");
      if (status == Status::kOversized) seen.emplace_back("oversized");
    }
  }
  return seen;
}

struct Encoded {
  uint8_t type = 0;
  std::string payload;
  Frame frame() const { return {type, payload}; }
};

Encoded unframed(std::string_view bytes) {
  FrameReader reader;
  EXPECT_EQ(reader.read(bytes), Status::kFrame);
  return {reader.frame().type, std::string(reader.frame().payload)};
}

Encoded of_guest(const GuestMessage& message) {
  std::string bytes;
  EXPECT_TRUE(append_from_guest(bytes, message));
  return unframed(bytes);
}

Encoded of_host(const HostMessage& message) {
  std::string bytes;
  EXPECT_TRUE(append_from_host(bytes, message));
  return unframed(bytes);
}

Policy spelled(const std::string& text) {
  PolicyTexts texts = {{"/p.yaml", text}};
  const PolicyRequest request{
      .source = "/p.yaml",
      .variables = {{"WORKSPACE", "/work"}, {"HOME", "/root"}, {"GIT_COMMON_DIR", "/work/.git"}}};
  Result<Policy> policy = load_spelled_policy(request, texts);
  EXPECT_TRUE(policy) << policy.error().message;
  return policy.value();
}

const std::string kEveryClause = R"(require: terminate
files: {read: [/usr], write: [], readonly: ["${GIT_COMMON_DIR}/hooks"], deny: ["/lib/**/*.pem"], private: [/tmp]}
exec: {allow: [/usr/bin], deny: [/usr/bin/nc]}
network: {allow: ["*.example.org:443", "10.0.0.0/8", "[2001:db8::1]:80", "unix:/run/a"], listen: []}
syscalls: {deny: [ptrace], allow: [io_uring_setup]}
limits: {pids: 9, memory: 1GiB, time: 1h})";

std::vector<GuestMessage> guest_samples() {
  return {Hello{1, 2, "b", "t", 3, 4, 5, "k", "a", "v", true},
          Batch{1, 2, "r"},
          Heartbeat{1, 2, 3},
          Held{1,
               "p",
               {{"/a", "b", true}},
               {{{{PolicyKey::kLimits, "e", "p", "m", Strength::kPrevent}}}, {}},
               {"w"}},
          Outcome{1, "p"},
          Notice{NoticeKind::kTimeLimit, "t"}};
}

std::vector<HostMessage> host_samples() {
  const Record record{{EventType::kRead, EventType::kKill}, true, true};
  Policy policy{.name = "n", .require = Strength::kReact, .on_violation = Action::kAlert};
  policy.read.emplace();
  policy.deny.push_back({{PolicyKey::kFilesDeny, "e", "n", "f", 1}, "/a", {"*"}});
  policy.network_allow = {{{{PolicyKey::kNetworkAllow},
                            NetworkClause::Kind::kRange,
                            "",
                            IpNetwork::parse("10.0.0.0/8").value(),
                            1,
                            2}}};
  policy.syscalls_deny.push_back({{PolicyKey::kSyscallsDeny}, EventType::kPtrace});
  policy.limits = {1, 2, 3};
  return {Greeting{},
          Welcome{1, 2, 3, true, record},
          Refusal{"r"},
          Ack{1},
          record,
          Hold{1, {policy}, "/w", true},
          Order{1, OrderKind::kThaw, 2, 3}};
}

TEST(Frames, AnyPayloadComesThroughInAnyPieces) {
  std::mt19937 random(1);
  for (size_t size = 0; size < 800; ++size) {
    std::string payload(size, 'x');
    const unsigned zero_share = std::array{0U, 1U, 50U, 100U}[size % 4];
    for (char& byte : payload) byte = random() % 100 < zero_share ? '\0' : byte;
    const std::string bytes = framed(size % 3, payload);
    ASSERT_EQ(bytes.find('\0', 1), bytes.size() - 1);
    ASSERT_EQ(read_all(bytes + bytes, 1 + (random() % 300)), (Texts{payload, payload})) << size;
  }
}

TEST(Frames, AStreamJoinedOrCutAnywhereGivesNoFrameFromInsideAPayload) {
  const std::string carrier = framed(2, "before" + framed(2, "forged") + "after");
  const std::string next = framed(2, "next");
  for (size_t cut = 1; cut < carrier.size(); ++cut) {
    EXPECT_EQ(read_all(carrier.substr(cut) + next), Texts{"next"}) << cut;
    if (cut == 1 || cut + 1 == carrier.size()) continue;
    EXPECT_EQ(read_all(carrier.substr(0, cut) + next), (Texts{"damaged", "next"})) << cut;
  }
}

TEST(Frames, EveryFlippedBitIsNoticedAndCostsOneFrame) {
  const std::string bytes = framed(2, "some\0payload"s);
  for (size_t bit = 8; bit < 8 * (bytes.size() - 1); ++bit) {
    std::string changed = bytes;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ (1 << (bit % 8)));
    Texts seen = read_all(changed + framed(2, "next"));
    EXPECT_GT(std::erase(seen, "damaged"), 0) << bit;
    EXPECT_EQ(seen, Texts{"next"}) << bit;
  }
}

TEST(Frames, AnOversizedOneIsRefusedAtOnceAndNotHeld) {
  const std::string fitting(1000, 'x');
  EXPECT_EQ(read_all(framed(1, fitting) + framed(1, fitting + "x") + framed(1, "next"), 7,
                     FrameReader(1000)),
            (Texts{fitting, "oversized", "next"}));
  FrameReader reader(1000);
  const std::string endless = "\0"s + std::string(size_t{1} << 20U, 'x');
  std::string_view input = endless;
  EXPECT_EQ(reader.read(input), Status::kOversized);
  EXPECT_LT(reader.memory_bytes(), 2100);
}

// Guest images outlive releases, so these bytes may never change.
TEST(Codec, TheEncodingIsTheReleasedOne) {
  std::string ack;
  EXPECT_TRUE(append_from_host(ack, Ack{1}));
  EXPECT_EQ(to_hex(ack), "0008840801d0d0a3a600");
  Texts seen;
  const auto note = [&](const Encoded& each) {
    seen.push_back(std::to_string(each.type) + " " + to_hex(each.payload));
  };
  for (const GuestMessage& message : guest_samples()) note(of_guest(message));
  for (const HostMessage& message : host_samples()) note(of_host(message));
  const std::string hold =
      "134 "
      "080112430a016e1001180120014a1408031201651a016e220166280252022f615a012a70017a100806500162040a"
      "00000068687001780292010408085065a00101a80102b001061a022f772001";
  const Texts released = {
      "1 080110021a016222017428033004380a42016b4a01615201765801",
      "2 080110021a0172",
      "3 080210021803",
      "4 08011201701a090a022f611201621801220f0a0d08091201651a017022016d280322002a0177",
      "5 0801120170",
      "6 0803120174",
      "129 ",
      "130 08011002180320012a080a02003e10011801",
      "131 0a0172",
      "132 0801",
      "133 0a02003e10011801",
      hold,
      "135 0801100418022003"};
  EXPECT_EQ(seen, released);
}

TEST(Codec, MessagesComeBackWholeAndUnknownFieldsAreSkipped) {
  const std::string later = "\xf8\x01\x07\xf2\x01\x02hi";  // the fields 31 and 30
  for (const GuestMessage& message : guest_samples()) {
    const Encoded sent = of_guest(message);
    const std::string grown = later + sent.payload;
    EXPECT_EQ(of_guest(decode_from_guest({sent.type, grown}).value()).payload, sent.payload);
    EXPECT_TRUE(std::holds_alternative<Unknown>(decode_from_host(sent.frame()).value()));
  }
  for (const HostMessage& message : host_samples()) {
    const Encoded sent = of_host(message);
    const std::string grown = later + sent.payload;
    EXPECT_EQ(of_host(decode_from_host({sent.type, grown}).value()).payload, sent.payload);
    EXPECT_TRUE(std::holds_alternative<Unknown>(decode_from_guest(sent.frame()).value()));
  }
  EXPECT_TRUE(std::holds_alternative<Unknown>(decode_from_guest({100, "\xff"}).value()));
}

TEST(Codec, APolicyKeepsItsMeaning) {
  for (const std::string& text : Texts{kEveryClause, "files: {deny: [/a]}\non_violation: alert",
                                       "files: {read: []}\nnetwork: {allow: []}"}) {
    const Policy sent = spelled(text);
    const Hold hold = std::get<Hold>(decode_from_host(of_host(Hold{1, {sent}}).frame()).value());
    EXPECT_EQ(policy_load::digest_of(hold.policies.at(0)), policy_load::digest_of(sent)) << text;
  }
}

TEST(Codec, WhatOnlyALaterReleaseKnowsAllowsAndClaimsNothing) {
  Policy policy;
  policy.network_allow.emplace().push_back(
      {{PolicyKey::kNetworkAllow}, static_cast<NetworkClause::Kind>(9)});
  policy.syscalls_deny.push_back({{PolicyKey::kSyscallsDeny}, static_cast<EventType>(9000)});
  policy.deny = {{{static_cast<PolicyKey>(99)}, "/later"},
                 {{PolicyKey::kFilesRead}, "/misplaced"},
                 {{PolicyKey::kFilesDeny}, "/known"}};
  const Hold hold = std::get<Hold>(decode_from_host(of_host(Hold{1, {policy}}).frame()).value());
  EXPECT_TRUE(hold.policies.at(0).network_allow.value().empty());
  EXPECT_TRUE(hold.policies.at(0).syscalls_deny.empty());
  ASSERT_EQ(hold.policies.at(0).deny.size(), 1);
  EXPECT_EQ(hold.policies[0].deny[0].prefix, "/known");

  const Held sent{.coverage = {{{{.key = static_cast<PolicyKey>(99)},
                                 {.strength = static_cast<Strength>(9)}}}}};
  const Held held = std::get<Held>(decode_from_guest(of_guest(sent).frame()).value());
  ASSERT_EQ(held.coverage.at(0).rows.size(), 1);
  EXPECT_EQ(held.coverage[0].rows[0].strength, Strength::kNone);
}

TEST(Codec, EachLimitHoldsOnBothSides) {
  for (const size_t extra : {0, 1}) {
    const std::string records(kMaxBatchPayloadBytes + extra, 'x');
    const std::string text(kMaxTextBytes + extra, 'x');
    const std::vector<GuestMessage> messages = {
        Hello{.kernel = std::string(kMaxNameBytes + extra, 'x')},
        Batch{.records = records},
        Notice{.text = text},
        Outcome{.problem = text},
        Held{.places = {{.link_target = text}}},
        Held{.places = std::vector<Place>(kMaxHeldItems + extra)},
        Held{.coverage = {{std::vector<Coverage>(kMaxHeldItems - 1 + extra)}}}};
    for (size_t i = 0; i < messages.size(); ++i) {
      EXPECT_EQ(decode_from_guest(of_guest(messages[i]).frame()).has_value(), extra == 0) << i;
    }
  }
  std::string out;
  EXPECT_FALSE(append_from_host(out, Refusal{std::string(kMaxPayloadBytes, 'x')}));
  EXPECT_EQ(out, "");
}

void mutate(std::string& bytes, std::mt19937& random) {
  for (auto changes = 1 + (random() % 4); changes > 0 && !bytes.empty(); --changes) {
    const size_t at = random() % bytes.size();
    const auto kind = random() % 4;
    if (kind == 0) bytes[at] = static_cast<char>(random());
    if (kind == 1) bytes.erase(at, random() % 8);
    if (kind == 2) bytes.insert(at, 1 + (random() % 10), '\xff');
    if (kind == 3) bytes.insert(at, bytes.substr(random() % bytes.size(), random() % 30));
  }
}

// What decodes is what it would be after another trip, and has been placed without a crash.
TEST(Codec, MutatedMessagesAreRefusedOrStable) {
  std::vector<Encoded> seeds = {of_host(Hold{1, {spelled(kEveryClause)}})};
  for (const GuestMessage& message : guest_samples()) seeds.push_back(of_guest(message));
  for (const HostMessage& message : host_samples()) seeds.push_back(of_host(message));
  const Hold hold{1, {spelled("files: {deny: [/a/b], read: [/a]}")}};
  std::mt19937 random(2);
  size_t refused = 0;
  constexpr size_t kRounds = 20000;
  for (size_t round = 0; round < kRounds; ++round) {
    Encoded input = seeds[round % seeds.size()];
    mutate(input.payload, random);
    const Result<GuestMessage> guest = decode_from_guest(input.frame());
    const Result<HostMessage> host = decode_from_host(input.frame());
    refused += guest && host ? 0 : 1;
    if (!guest || !host) continue;
    const Encoded from_guest = of_guest(*guest);
    const Encoded from_host = of_host(*host);
    ASSERT_EQ(of_guest(decode_from_guest(from_guest.frame()).value()).payload, from_guest.payload);
    ASSERT_EQ(of_host(decode_from_host(from_host.frame()).value()).payload, from_host.payload);
    if (const auto* const held = std::get_if<Held>(&*guest)) {
      const auto placed = place_policies(hold, held->places);
      ASSERT_TRUE(!placed || placed->size() == 1);
    }
  }
  EXPECT_GT(refused, kRounds / 10);
  EXPECT_LT(refused, kRounds * 9 / 10);
}

TEST(Placement, TheHostPlacesItsOwnPoliciesByTheGuestsLinks) {
  const Hold hold{1, {spelled(kEveryClause)}, "/work", true};
  std::vector<Place> places = {{"/lib", "usr/lib"}};
  const Policy plain = place_policies(hold, places).value().at(0);
  EXPECT_EQ(plain.deny.at(0).prefix, "/usr/lib");
  EXPECT_TRUE(plain.readonly.empty());
  places.push_back({.path = "/work/.git", .is_directory = true});
  EXPECT_EQ(place_policies(hold, places).value().at(0).readonly.at(0).prefix, "/work/.git/hooks");
}

TEST(Placement, LinksThatMakeItCostlyAreRefused) {
  std::string target = "lib";
  while (target.size() + 2 < kMaxTextBytes) target += "/x";
  std::string text = "files: {read: [/lib/0";
  for (int i = 1; i < 2000; ++i) text += ", /lib/" + std::to_string(i);
  const Hold hold{1, {spelled(text + "]}")}};
  EXPECT_FALSE(place_policies(hold, std::vector<Place>{{"/lib", target}}));
  EXPECT_TRUE(place_policies(hold, std::vector<Place>{{"/lib", "usr/lib"}}));
}

}  // namespace
}  // namespace saker::guest
