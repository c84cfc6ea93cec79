#include "policy/evaluator.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/unit/policy/policy_files.h"

namespace saker::testing {
namespace {

using enum FileAccess;
using Names = std::vector<std::string>;
using NameSpan = std::span<const std::string>;

std::string path_of(NameSpan names) {
  std::string path;
  for (const std::string& name : names) path += '/' + name;
  return path.empty() ? "/" : path;
}

bool naive_covers(NameSpan pattern, NameSpan path) {
  if (pattern.empty()) return true;
  if (pattern[0] == "**") {
    return naive_covers(pattern.subspan(1), path) ||
           (!path.empty() && naive_covers(pattern, path.subspan(1)));
  }
  return !path.empty() && fnmatch(pattern[0].c_str(), path[0].c_str(), 0) == 0 &&
         naive_covers(pattern.subspan(1), path.subspan(1));
}

// A random policy on files, which answers by trying each entry in turn.
class NaivePolicy {
 public:
  explicit NaivePolicy(uint64_t seed) : random_(seed) {
    policy.read = allow_list(PolicyKey::kFilesRead);
    policy.write = allow_list(PolicyKey::kFilesWrite);
    policy.exec_allow = allow_list(PolicyKey::kExecAllow);
    policy.readonly = list(PolicyKey::kFilesReadonly, 2);
    policy.deny = list(PolicyKey::kFilesDeny, 2);
    policy.exec_deny = list(PolicyKey::kExecDeny, 2);
  }

  Names some_path() { return pick({"a", "b", "ab", "aab", ".a"}, random_() % 6); }

  bool permits(const Names& path, FileAccess access) const {
    using enum PolicyKey;
    const auto in = [&](PolicyKey key) {
      return std::ranges::any_of(entries_, [&](const auto& entry) {
        return entry.first == key && naive_covers(entry.second, path);
      });
    };
    if (in(kFilesDeny) || in(kExecDeny)) return false;
    if (access == kWrite) return !in(kFilesReadonly) && (!policy.write || in(kFilesWrite));
    const bool is_readable = !policy.read || in(kFilesRead) || in(kFilesWrite) || in(kExecAllow);
    return is_readable && (access == kRead || !policy.exec_allow || in(kExecAllow));
  }

  bool may_move(const Names& path) const {
    const std::string above = path.empty() ? "/" : path_of(path) + '/';
    for (const auto* clauses : {&policy.readonly, &policy.deny, &policy.exec_deny}) {
      for (const PathClause& clause : *clauses) {
        if (clause.pattern.empty() && clause.prefix.starts_with(above)) return false;
      }
    }
    return permits(path, kWrite);
  }

  Policy policy;

 private:
  Names pick(const Names& words, size_t count) {
    Names names(count);
    for (std::string& name : names) name = words[random_() % words.size()];
    return names;
  }

  std::vector<PathClause> list(PolicyKey key, size_t least_depth) {
    std::vector<PathClause> clauses;
    for (size_t count = random_() % 4; count > 0; --count) {
      const Names names = pick({"a", "a", "b", "b", "ab", "*", "**", "a*", "*a*b", "?"},
                               least_depth + random_() % 3);
      const auto wildcard = std::ranges::find_if(
          names, [](const std::string& name) { return name.find_first_of("*?") != name.npos; });
      clauses.push_back(
          {{.key = key}, path_of({names.begin(), wildcard}), {wildcard, names.end()}});
      entries_.emplace_back(key, names);
    }
    return clauses;
  }

  AllowList<PathClause> allow_list(PolicyKey key) {
    return random_() % 3 == 0 ? AllowList<PathClause>() : list(key, 0);
  }

  std::mt19937_64 random_;
  std::vector<std::pair<PolicyKey, Names>> entries_;
};

TEST(Evaluator, AgreesWithANaiveOneOnFiles) {
  std::array<int, 2> answers{};
  for (uint64_t seed = 0; seed < 300; ++seed) {
    NaivePolicy naive(seed);
    const Evaluator evaluator(naive.policy);
    for (int i = 0; i < 40; ++i) {
      const Names path = naive.some_path();
      const Names other = naive.some_path();
      SCOPED_TRACE(fmt::format("seed {}, {} and {}", seed, path_of(path), path_of(other)));
      for (const FileAccess access : {kRead, kWrite, kExecute}) {
        ASSERT_EQ(!evaluator.file(path_of(path), access), naive.permits(path, access));
        ++answers[naive.permits(path, access)];
      }
      ASSERT_EQ(!evaluator.rename(path_of(path), path_of(other)),
                naive.may_move(path) && naive.may_move(other));
    }
  }
  EXPECT_GT(std::ranges::min(answers), 5000);
}

TEST(Evaluator, AgreesWithANaiveOneOnRanges) {
  std::mt19937_64 random(1);
  const auto some_address = [&] {
    const auto last = static_cast<unsigned>(random() % 16);
    return IpAddress::parse(fmt::format("{}{}", random() % 2 ? "192.0.2." : "2001:db8::", last))
        .value();
  };
  const auto some_port = [&] { return static_cast<uint16_t>(random() % 8); };
  for (int round = 0; round < 200; ++round) {
    Policy policy{.network_allow = std::vector<NetworkClause>(4)};
    for (NetworkClause& clause : *policy.network_allow) {
      clause.kind = NetworkClause::Kind::kRange;
      clause.range = {some_address(), static_cast<unsigned>(128 - random() % 5)};
      clause.first_port = some_port();
      clause.last_port = static_cast<uint16_t>(clause.first_port + some_port());
    }
    const Evaluator evaluator(policy);
    for (int i = 0; i < 40; ++i) {
      const Endpoint peer{some_address(), some_port()};
      const bool is_listed = std::ranges::any_of(*policy.network_allow, [&](const auto& clause) {
        return clause.range.contains(peer.address) && clause.first_port <= peer.port &&
               peer.port <= clause.last_port;
      });
      ASSERT_EQ(!evaluator.reach(peer, {}, false), is_listed) << "round " << round;
    }
  }
}

TEST(Evaluator, ReadsEachFormOfNetworkEntry) {
  const Policy policy = PolicyFiles().from_text(R"(
    network:
      allow: ["api.example.com:443", "*.example.org:8000-8999", "192.0.2.0/25", "localhost:5432",
              "[2001:db8::]/64:22", "*:123", "unix:/srv/tools", "unix:@bus"]
      listen: ["127.0.0.1:*", "[::]:80"])");
  const Evaluator evaluator(policy);
  const auto at = [](const char* address, uint16_t port) {
    return Endpoint{IpAddress::parse(address).value(), port};
  };
  const auto reaches = [&](const char* address, uint16_t port, const Names& domains = {}) {
    return !evaluator.reach(at(address, port), domains, false);
  };
  EXPECT_TRUE(reaches("203.0.113.1", 443, {"other.example", "api.example.com"}));
  EXPECT_FALSE(reaches("203.0.113.1", 80, {"api.example.com"}));
  EXPECT_FALSE(reaches("203.0.113.1", 443));
  EXPECT_FALSE(reaches("10.0.0.1", 443, {"api.example.com"}));
  EXPECT_FALSE(reaches("fd00::1", 443, {"api.example.com"}));
  EXPECT_TRUE(reaches("203.0.113.1", 8999, {"a.b.example.org"}));
  EXPECT_TRUE(reaches("::ffff:192.0.2.127", 1));
  EXPECT_FALSE(reaches("192.0.2.128", 1));
  EXPECT_TRUE(reaches("::1", 5432) && reaches("127.0.0.1", 5432));
  EXPECT_TRUE(reaches("2001:db8::9", 22) && !reaches("2001:db8::9", 23));
  EXPECT_TRUE(reaches("2001:db9::1", 123) && reaches("203.0.113.1", 123));
  EXPECT_TRUE(reaches("203.0.113.1", 53));
  EXPECT_FALSE(evaluator.look_up("a.example.org"));
  for (const char* name : {"example.org", "badexample.org", "x.api.example.com", ""}) {
    EXPECT_TRUE(evaluator.look_up(name)) << name;
  }
  EXPECT_FALSE(evaluator.reach_unix("/srv/tools/a.sock", false) ||
               evaluator.reach_unix("@bus", false));
  EXPECT_TRUE(evaluator.reach_unix("/srv/tools2", false) && evaluator.reach_unix("@bus2", false));
  EXPECT_FALSE(evaluator.listen(at("127.0.0.1", 9)) || evaluator.listen(at("::", 80)));
  EXPECT_TRUE(evaluator.listen(at("0.0.0.0", 80)));
}

TEST(Evaluator, ForbidsACutPathIfAnyClauseCouldConcernIt) {
  const auto permits = [](const char* text, FileAccess access) {
    const Policy policy = PolicyFiles().from_text(text);
    return !Evaluator(policy).file(".../a/b", access);
  };
  EXPECT_FALSE(permits("files: {deny: [/x]}", kRead));
  EXPECT_FALSE(permits("files: {read: [/a]}", kRead));
  EXPECT_FALSE(permits("files: {readonly: [/x]}", kWrite));
  EXPECT_TRUE(permits("files: {readonly: [/x], read: [/]}", kRead));
}

TEST(Evaluator, AnswersForARunOfWildcardsOnADeepPath) {
  const Policy policy =
      PolicyFiles().from_text("files: {deny: ['/**/a/**/a/**/a/**/a/**/a/**/b']}");
  const std::string deep = path_of(Names(2000, "a"));
  EXPECT_FALSE(Evaluator(policy).file(deep, kRead));
  EXPECT_TRUE(Evaluator(policy).file(deep + "/b", kRead));
}

}  // namespace
}  // namespace saker::testing
