#include <gtest/gtest.h>

#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "sys/arena.h"
#include "sys/escape.h"
#include "sys/nearest_word.h"
#include "sys/sha256.h"

namespace saker::testing {
namespace {

TEST(Escape, ATerminalGetsOneHarmlessLine) {
  EXPECT_EQ(for_terminal("a\nb\x1b[2J\xff\t"), "a\\nb\\x1b[2J\\xff\\t");
  EXPECT_EQ(for_terminal("\xc2\x9b"), "\\u{009b}");
  EXPECT_EQ(for_terminal(std::string{'\xe2', '\x80', '\xae'}), "\\u{202e}");
  EXPECT_EQ(for_terminal("naïve \"日本\" \\"), "naïve \"日本\" \\");
}

TEST(Escape, AnyBytesSurviveAStrictJsonParser) {
  // Pieces of valid, overlong, surrogate and private-use sequences.
  constexpr std::string_view kAlphabet =
      "a\"\\\n\x7f\xc0\xc3\xa9\xe0\xed\xa0\xee\xbe\x80\xf0\xf4\x90";
  std::mt19937 random(3);
  for (int round = 0; round < 20000; ++round) {
    std::string bytes(random() % 8, '\0');
    for (char& byte : bytes)
      byte = random() % 20 == 0 ? '\0' : kAlphabet[random() % kAlphabet.size()];
    std::string json;
    append_json_string(json, bytes);
    ASSERT_EQ(bytes_from_json_text(nlohmann::json::parse(json).get<std::string>()), bytes) << json;
  }
}

TEST(NearestWord, SuggestsOnlyWhatIsClose) {
  constexpr std::array<std::string_view, 3> kWords = {"proc.name", "proc.pname", "fd.name"};
  EXPECT_EQ(nearest_word("proc.nmae", kWords), "proc.name");
  EXPECT_EQ(nearest_word("FD.NAME", kWords), "fd.name");
  EXPECT_EQ(did_you_mean("container.id", kWords), "");
}

// The first handler runs last, after any of OpenSSL's.
TEST(Sha256, WorksWhileTheProcessExits) {
  const auto hash_and_exit = [] {
    std::atexit([] { _exit(to_hex(bytes_of(Sha256().finish())).starts_with("e3b0c442") ? 0 : 1); });
    Sha256().finish();
    std::exit(2);
  };
  EXPECT_EXIT(hash_and_exit(), ::testing::ExitedWithCode(0), "");
}

TEST(Sha256, MatchesTheStandardsExample) {
  EXPECT_EQ(to_hex(bytes_of(sha256({"a", "bc"}))),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Arena, GrowingMovesNothingAndResetReusesTheMemory) {
  Arena arena;
  const std::string_view first = arena.copy("first");
  const std::string large(100000, 'x');
  EXPECT_EQ(arena.copy(large), large);
  EXPECT_EQ(first, "first");
  arena.reset();
  EXPECT_EQ(static_cast<const void*>(arena.copy("again").data()), first.data());
}

}  // namespace
}  // namespace saker::testing
