#include "sys/line_writer.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>
#include <future>

#include "sys/files.h"
#include "tests/support/temp_directory.h"

namespace saker {
namespace {

constexpr size_t kLines = 10'000;
constexpr size_t kCapacityBytes = 1000;
constexpr std::string_view kLine = "a line of some length, to fill a pipe with\n";

TEST(LineWriter, DropsAndCountsWholeLinesWhileItsReaderStalls) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const UniqueFd reader(ends[0]);
  std::optional<LineWriter> writer(std::in_place, UniqueFd(ends[1]), "pipe", kCapacityBytes);
  for (size_t i = 0; i < kLines; ++i) writer->write(kLine);
  const uint64_t dropped = writer->dropped_writes();
  EXPECT_GT(dropped, 0);

  auto received = std::async(std::launch::async, [&reader] {
    return read_file(fmt::format("/proc/self/fd/{}", reader.get()), kLines * kLine.size());
  });
  EXPECT_TRUE(writer->flush(std::chrono::minutes(1)));
  writer.reset();
  EXPECT_EQ(received.get()->size(), (kLines - dropped) * kLine.size());
}

TEST(LineWriter, NeverDropsForAFile) {
  const testing::TempDirectory directory;
  const std::string path = directory.write("file", "");
  LineWriter writer(UniqueFd(open(path.c_str(), O_WRONLY | O_CLOEXEC)), path, kCapacityBytes);
  for (size_t i = 0; i < kLines; ++i) writer.write(kLine);
  EXPECT_TRUE(writer.flush(std::chrono::minutes(1)));
  EXPECT_EQ(std::filesystem::file_size(path), kLines * kLine.size());
}

}  // namespace
}  // namespace saker
