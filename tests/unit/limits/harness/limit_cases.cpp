#include "tests/unit/limits/harness/limit_cases.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "tests/support/checks.h"
#include "tests/support/locations.h"
#include "tests/support/temp_directory.h"
#include "tests/unit/limits/harness/caps.h"

namespace saker::testing {
namespace {

constexpr size_t kCpuSeconds = 60;  // the slowest case takes about five

size_t amount_in(std::string text) {
  std::erase(text, ',');
  size_t end = 0;
  const size_t number = std::stoull(text, &end);
  const std::string unit = text.substr(end, 4);
  return number << (unit == " KiB" ? 10U : unit == " MiB" ? 20U : unit == " GiB" ? 30U : 0U);
}

StatedLimit row_of(const std::string& name, const std::string& value) {
  constexpr std::string_view kAbout = "about ";
  if (value.starts_with(kAbout)) {
    const size_t amount = amount_in(value.substr(kAbout.size()));
    return {name, amount, amount - amount / 10, amount + amount / 10};
  }
  const size_t amount = amount_in(value);
  const size_t to = value.find(" to ");
  return {name, amount, amount,
          (to == std::string::npos ? amount : amount_in(value.substr(to + 4))) + 1};
}

std::string test_name_of(std::string_view words) {
  std::string name;
  bool starts_word = true;
  for (const unsigned char c : words) {
    if (std::isalnum(c) != 0) name += static_cast<char>(starts_word ? std::toupper(c) : c);
    starts_word = std::isalnum(c) == 0 && c != '\'';
  }
  return name;
}

class LimitTest : public ::testing::Test {
 public:
  LimitTest(LimitCase limit, Needs needs) : case_(std::move(limit)), needs_(needs) {}

  void TestBody() override {
    if (needs_ == Needs::kRoot && geteuid() != 0) GTEST_SKIP() << "loading BPF programs needs root";
    const StatedLimit row = stated_limit(case_.name);
    const auto said_of = [&](size_t size) {
      return probe_under_caps(case_.probe, size, case_.memory_mebibytes);
    };
    EXPECT_EQ(said_of(row.within), "") << "at " << row.within;
    EXPECT_TRUE(has(said_of(row.beyond), case_.result)) << "at " << row.beyond;
  }

 private:
  LimitCase case_;
  Needs needs_;
};

}  // namespace

std::vector<StatedLimit> stated_limits() {
  std::vector<StatedLimit> rows;
  std::istringstream page(text_of(source_directory() / "docs/limits.md"));
  for (std::string line; std::getline(page, line);) {
    if (!line.starts_with("| ") || line.starts_with("| Area |")) continue;
    const size_t name = line.find(" | ") + 3;
    const size_t value = line.find(" | ", name) + 3;
    rows.push_back(row_of(line.substr(name, value - 3 - name),
                          line.substr(value, line.find(" | ", value) - value)));
  }
  return rows;
}

StatedLimit stated_limit(std::string_view name) {
  for (const StatedLimit& row : stated_limits()) {
    if (row.name == name) return row;
  }
  throw std::runtime_error(fmt::format("docs/limits.md has no row '{}'", name));
}

LimitTests::LimitTests(const char* suite, const std::vector<LimitCase>& cases, Needs needs) {
  for (const LimitCase& limit : cases) {
    names().push_back(limit.name);
    if (limit.runs == Runs::kOnlyWhenLong && !is_long_run()) continue;
    ::testing::RegisterTest(suite, test_name_of(limit.name).c_str(), nullptr, nullptr, __FILE__,
                            __LINE__, [limit, needs] { return new LimitTest(limit, needs); });
  }
}

std::vector<std::string>& LimitTests::names() {
  static std::vector<std::string> all;
  return all;
}

std::string probe_under_caps(const Probe& probe, size_t size, size_t memory_mebibytes) {
  const TempDirectory work;
  const bool had_failed = ::testing::Test::HasFailure();
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    cap_process(memory_mebibytes, kCpuSeconds);
    bool has_failed = true;
    try {
      work.write("said", probe(size));
      has_failed = !had_failed && ::testing::Test::HasFailure();
    } catch (const std::exception& error) {
      work.write("said", error.what());
    }
    std::fflush(nullptr);
    _exit(has_failed ? 1 : 0);
  }
  int status = -1;
  while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  std::string said = text_of(work / "said");
  if (status == 0) return said;
  throw std::runtime_error(
      fmt::format("at {} the probe ended with wait status {}: {}", size, status, said));
}

std::string filler(size_t bytes) { return padded("", bytes, 'x'); }

std::string times(size_t count, std::string_view text) {
  std::string all;
  for (size_t nth = 0; nth < count; ++nth) all += text;
  return all;
}

std::string numbered(size_t count, std::string_view pattern) {
  std::string all;
  for (size_t nth = 0; nth < count; ++nth) all += fmt::format(fmt::runtime(pattern), nth, nth + 1);
  return all;
}

std::string padded(std::string text, size_t bytes, char pad) {
  text.append(bytes - text.size(), pad);
  return text;
}

void repeat(size_t count, const std::function<void(uint32_t nth)>& action) {
  for (uint32_t nth = 0; nth < count; ++nth) action(nth);
}

}  // namespace saker::testing
