#include <arpa/inet.h>
#include <fmt/core.h>

#include <random>
#include <sstream>

#include "enforce/network/dns_question.h"
#include "policy/evaluator.h"
#include "tests/kernel/policy_network/harness/test_network.h"

namespace saker::testing {
namespace {

using namespace std::string_literals;

constexpr const char* kApi = R"(allow: ["api.example.com:8001"])";

TEST_F(NetworkTest, AnAddressIsOpenOnlyToTheSessionThatLookedItUp) {
  start_resolver();
  Client first = start_session(kApi);
  Client second = start_session(kApi);
  first.expect({{"tcp api.example.com 8001", "ok"}});
  second.expect({{"tcp 192.0.2.10 8001", "EPERM"}, {"tcp api.example.com 8001", "ok"}});
  first.finish();
  second.finish();
}

TEST_F(NetworkTest, APrivateAnswerNeedsARangeToo) {
  start_resolver();
  Client session = start_session(R"(allow: ["*.example.org", "10.0.0.0/8:8001"])");
  session.expect({{"tcp private.example.org 8001", "ok"},
                  {"tcp private.example.org 8002", "EPERM"},
                  {"tcp a.b.example.org 8002", "ok"}});
  session.finish();
}

TEST_F(NetworkTest, WithoutDomainsPort53IsLikeAnyOther) {
  start_resolver();
  Client session = start_session(R"(allow: ["192.0.2.53:53"])");
  session.expect({{"ask-udp 192.0.2.53 53 unlisted.example.com", "ok"},
                  {"ask-udp 192.0.2.54 53 unlisted.example.com", "EPERM"},
                  {"tcp 192.0.2.12 8001", "EPERM"}});
  session.finish();
}

TEST_F(NetworkTest, TheProxyHearsOnlyItsSession) {
  start_resolver();
  Client session = start_session(R"(allow: ["*.example.org:8001"])");
  session.expect({{"resolve a.b.example.org 0", "ok"}});
  std::istringstream listing(run_command({"ss", "-Hlun", "src", "127.0.0.1"}).out);
  std::string address;
  listing >> address >> address >> address >> address;
  ASSERT_TRUE(address.starts_with("127.0.0.1:")) << address;
  const std::string port = address.substr(address.find(':') + 1);

  Client outsider({}, work_.path());
  outsider.type(fmt::format("ask-udp 127.0.0.1 {} outsider.example.org\n", port));
  // The kernel counts what a socket's filter refuses.
  EXPECT_TRUE(eventually([] {
    return run_command({"ss", "-Hlunm", "src", "127.0.0.1"}).out.find(",d1)") != std::string::npos;
  }));
  session.expect({{fmt::format("ask-udp 127.0.0.1 {} a.b.example.org", port), "EPERM"},
                  {"resolve udp.example.org 0", "ok"}});
  session.finish();
  EXPECT_EQ(resolver_log().find("outsider"), std::string::npos);
}

TEST_F(NetworkTest, ALookupFailsAtOnceWhenNoResolverListens) {
  Client session = start_session(kApi);
  session.expect({{"ask-udp 192.0.2.53 53 api.example.com", "rcode 2"},
                  {"ask-tcp 192.0.2.53 53 api.example.com", "rcode 2"}});
  start_resolver();
  session.expect({{"tcp api.example.com 8001", "ok"}});
  session.finish();
}

TEST_F(NetworkTest, ASilentResolverIsPassedOverAndAFloodIsRefused) {
  const UniqueFd silent(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const sockaddr_in first{AF_INET, htons(53), {inet_addr("192.0.2.54")}};
  ASSERT_EQ(bind(silent.get(), reinterpret_cast<const sockaddr*>(&first), sizeof(first)), 0);
  start_resolver();
  Client session = start_session(kApi, {"--quiet"});
  session.expect({{"ask-udp 192.0.2.54 53 api.example.com", "ok"},
                  {"flood 192.0.2.54 53 api.example.com", "rcode 2"},
                  {"ask-tcp 192.0.2.54 53 unlisted.example.com", "rcode 3"},
                  {"tcp 192.0.2.10 8001", "ok"}});
  session.finish();
}

TEST_F(NetworkTest, ALongAnswerOpensAllItsAddresses) {
  start_resolver();
  Client session = start_session(R"(allow: ["many.example.org:8001-8002"])");
  session.expect({{"resolve many.example.org 0", "ok"}, {"aim 192.0.2.200 8001", "EPERM"}});
  for (int host = 100; host < 200; ++host) {
    session.expect({{fmt::format("aim 192.0.2.{} {}", host, 8001 + host % 2), "ok"}});
  }
  session.finish();
}

TEST(DnsQuestion, OnlyItsNameAndTypeArePassedOn) {
  const std::string header = "id\x01\x30\0\x01\0\0\0\0\0\x01"s;
  const std::string option = "\0\0\x29\x10\0\0\0\0\0\0\x0a\xfd\xe9\0\x06secret"s;
  const std::string section = "\x03wWw\x03OrG\0\0\x01\0\x01"s;
  const DnsQuestion question = DnsQuestion::parse(header + section + option).value();
  EXPECT_TRUE(question.is_plain());
  EXPECT_EQ(question.rebuilt(0x4142), "AB\x01\0\0\x01\0\0\0\0\0\0\x03www\x03org\0\0\x01\0\x01"s);
  EXPECT_EQ(question.reply_with_error(3), "id\x81\x83\0\x01\0\0\0\0\0\0"s + section);

  const std::string answer = question.rebuilt(7).replace(2, 1, "\x81");
  EXPECT_TRUE(question.read_answer(answer, 7));
  EXPECT_FALSE(question.read_answer(answer, 8));
  EXPECT_FALSE(question.read_answer(std::string(answer).replace(13, 1, "x"), 7));
}

TEST(DnsQuestion, ADamagedOneIsIgnoredOrAnswered) {
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes = "id\x01\0\0\x01\0\0\0\0\0\0\x03www\x03org\0\0\x01\0\x01 and more"s;
    for (int i = 0; i < 2; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    bytes.resize(random() % (bytes.size() + 1));
    const std::optional<DnsQuestion> question = DnsQuestion::parse(bytes);
    if (!question) continue;
    DnsMessage reply;
    ASSERT_TRUE(parse_dns(question->reply_with_error(3), reply));
    ASSERT_EQ(reply.name, question->name());
  }
}

// With two addresses, getaddrinfo connects to each to sort them, which must not count as a denial.
TEST_F(NetworkTest, NodeFetchesFromAnAllowedHost) {
  start_resolver();
  const CommandResult result =
      run_in_session(R"(allow: ["both.example.com:8001"])", {"node", "-e", R"(
    const get = url => fetch(url).then(reply => reply.text(), error => error.cause.code);
    const ask = name => require('dns').promises.resolve4(name).catch(error => error.code);
    (async () => console.log([await get('http://both.example.com:8001'),
                              await get('http://unlisted.example.com:8001'),
                              await ask('both.example.com'), await ask('example.org')].join()))())"});
  EXPECT_EQ(result.out, "hello,ENOTFOUND,192.0.2.11,ENOTFOUND\n") << result.err;
  EXPECT_NE(result.err.find("look up unlisted.example.com"), std::string::npos) << result.err;
  for (const char* permitted : {"192.0.2.", "2001:db8:", "127.0.0.1"}) {
    EXPECT_EQ(result.err.find(permitted), std::string::npos) << result.err;
  }
}

TEST_F(NetworkTest, SshLogsInToAnAllowedHost) {
  start_resolver();
  const CommandResult keys = run_command({"sh", "-ec", R"(
    mkdir -m 700 home home/.ssh
    ssh-keygen -q -t ed25519 -N '' -f key
    cp key.pub home/.ssh/authorized_keys
    dropbearkey -t ed25519 -f host-key)"},
                                         {.directory = work_.path()});
  ASSERT_EQ(keys.status, 0) << keys.err;
  RunningProgram server({"/usr/sbin/dropbear", "-FEs", "-r", "host-key", "-P", "pid", "-p", "22"},
                        work_.path(), Streams::kSocket);
  server.await("Not backgrounding");
  const CommandResult result = run_in_session(R"(allow: ["api.example.com:22"])", {"sh", "-c", R"(
    for host in api.example.com 192.0.2.12; do
      ssh -F none -i key -o BatchMode=yes -o StrictHostKeyChecking=no $host echo in $host
    done)"});
  EXPECT_EQ(result.out, "in api.example.com\n") << result.err;
  EXPECT_NE(result.err.find("192.0.2.12 port 22: Operation not permitted"), std::string::npos)
      << result.err;
}

TEST_F(NetworkTest, AThreadThatRewritesTheAddressNeverWins) {
  Client session = start_session(R"(allow: ["192.0.2.1:8001"])", {"--quiet"});
  session.expect({{"race 192.0.2.1 8001 192.0.2.2", "ok"}});
  session.finish();
}

// Draws from few enough addresses and ports that ranges overlap, and that their edges are hit.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  unsigned below(unsigned limit) { return random_() % limit; }
  uint16_t port() {
    return static_cast<uint16_t>(below(4) == 0 ? 65535 - below(4) : 1018 + below(12));
  }

  std::string host() {
    constexpr const char* kForms[] = {"192.0.2.{}", "::ffff:192.0.2.{}", "2001:db8::{:x}"};
    return fmt::format(fmt::runtime(kForms[below(3)]), below(64));
  }

  std::string list() {
    std::string text;
    for (unsigned count = below(12); count > 0; --count) {
      text += fmt::format("\"{}:{}\"{}", range(), ports(), count > 1 ? ", " : "");
    }
    return "[" + text + "]";
  }

 private:
  std::string range() {
    if (below(12) == 0) return below(2) == 0 ? "0.0.0.0/0" : "[::/0]";
    const unsigned free_bits = below(6);
    const unsigned first = below(64) >> free_bits << free_bits;
    return below(2) == 0 ? fmt::format("192.0.2.{}/{}", first, 32 - free_bits)
                         : fmt::format("[2001:db8::{:x}/{}]", first, 128 - free_bits);
  }

  std::string ports() {
    const uint16_t one = port();
    const uint16_t other = port();
    if (below(2) == 0) return fmt::format("{}-{}", std::min(one, other), std::max(one, other));
    return below(3) == 0 ? "*" : std::to_string(one);
  }

  std::mt19937 random_;
};

TEST_F(NetworkTest, GeneratedPoliciesAgreeWithTheEvaluator) {
  size_t refused = 0;
  size_t total = 0;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    Generator generate(seed);
    const std::string allow = generate.list();
    const std::string network = fmt::format("allow: {}, listen: {}", allow, generate.list());
    SCOPED_TRACE(network);
    const Policy policy = policy_of(network);
    const Evaluator evaluator(policy);
    Client session = start_session(network, {"--quiet"});
    std::vector<std::pair<std::string, bool>> actions;
    std::string input;
    for (int i = 0; i < 400; ++i) {
      const std::string verb = std::array{"aim", "send", "bind"}[generate.below(3)];
      const std::string host = generate.host();
      const Endpoint end{IpAddress::parse(host).value(), generate.port()};
      const Verdict verdict =
          verb == "bind" ? evaluator.listen(end) : evaluator.reach(end, {}, false);
      actions.emplace_back(fmt::format("{} {} {}", verb, host, end.port), verdict.has_value());
      input += actions.back().first + "\n";
    }
    session.type(input);
    for (const auto& [action, is_forbidden] : actions) {
      EXPECT_EQ(session.next_outcome() == "EPERM", is_forbidden) << action;
      refused += is_forbidden ? 1 : 0;
      ++total;
    }
    session.finish();
  }
  EXPECT_GT(refused, total / 10);
  EXPECT_LT(refused, total * 9 / 10);
}

}  // namespace
}  // namespace saker::testing
