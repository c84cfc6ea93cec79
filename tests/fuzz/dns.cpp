#include <arpa/nameser.h>
#include <netinet/in.h>

#include "enforce/network/dns_lookup.h"
#include "enforce/network/dns_question.h"
#include "sources/kernel/dns_exchanges.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/unit/sources/dns_samples.h"

namespace saker::fuzz {
namespace {

using namespace std::string_literals;

// A packet's first byte holds these, and its second is its sequence number, from just below a wrap.
enum DnsPacketFlag : uint8_t { kInbound = 1, kOverTcp = 2, kOpening = 4, kOtherSocket = 8 };
constexpr uint32_t kFirstSequence = UINT32_MAX - 20;

void run_observer(Text input) {
  Live live(input);
  DnsExchanges exchanges;
  for (const Text packet : Pieces(input)) {
    if (packet.size() < 2) continue;
    const auto has = [&](DnsPacketFlag flag) { return (packet[0] & flag) != 0; };
    Event carrier{.pid = 7, .data = packet.substr(2), .fd = {.inode = has(kOtherSocket)}};
    carrier.fd.socket.protocol = has(kOverTcp) ? IPPROTO_TCP : IPPROTO_UDP;
    exchanges.add(carrier,
                  {has(kInbound), has(kOpening), kFirstSequence + static_cast<uint8_t>(packet[1])},
                  live);
  }
}

Texts observer_seeds() {
  using testing::answer, testing::framed, testing::question;
  const std::string stream = framed(answer());
  return {join_pieces({"\0\0"s + question(), "\1\0"s + answer()}),
          join_pieces({"\6\0"s, "\7\0"s, "\2\1" + framed(question()), "\3\41" + stream.substr(32),
                       "\3\1" + stream.substr(0, 40)})};
}

void require_reply_to(const DnsMessage& asked, const std::string& reply) {
  DnsMessage read;
  require(parse_dns(reply, read) && read.is_answer && read.id == asked.id, "a reply is bad", reply);
  require_same(read.name, asked.name);
}

void run_proxy(Text input) {
  const Pieces messages(input);
  DnsMessage asked;
  const bool is_whole = parse_dns(messages[0], asked);
  const std::optional<DnsQuestion> question = DnsQuestion::parse(messages[0]);
  if (!question) return;
  require(is_whole, "the proxy reads a question that the observer does not");
  require_printable(question->name());
  require_reply_to(asked, question->reply_with_error(ns_r_nxdomain));
  if (!question->is_plain()) return;

  const std::optional<DnsQuestion> sent = DnsQuestion::parse(question->rebuilt(asked.id));
  require(sent && sent->is_plain(), "the question that is passed on is not plain");
  require_same(sent->name(), question->name());
  const std::optional<DnsMessage> answer = question->read_answer(messages[1], asked.id);
  if (!answer) return;
  require_same(answer->name, question->name());  // or it would open another name's ports
  require(answer->addresses.size() <= kMaxDnsAddresses, "an answer has too many addresses");
  require_reply_to(asked, question->reply_with(std::string(messages[1])));
}

Texts proxy_seeds() {
  std::string sixth = testing::answer() + std::string(12, '\1');
  sixth.replace(sixth.size() - 25, 9, "\x1c\0\1\0\0\0\x3c\0\x10"s);
  return {join_pieces({testing::question(), testing::answer()}),
          join_pieces({testing::question(), sixth})};
}

void run_resolvers(Text input) { resolvers_in(input); }

Texts resolver_seeds() {
  return literals_in({"tests/kernel/node_policy", "tests/kernel/policy_network"}, "nameserver");
}

}  // namespace

Target dns_target() {
  return {{"observer", run_observer, observer_seeds, {"tests/unit/sources/dns_samples.h"}, true},
          {"proxy", run_proxy, proxy_seeds, {"tests/unit/sources/dns_samples.h"}, true},
          {"resolv.conf", run_resolvers, resolver_seeds, {"userspace/enforce/network"}}};
}

}  // namespace saker::fuzz
