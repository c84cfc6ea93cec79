#include <elf.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "event/time_text.h"
#include "guest/agent/conversation.h"
#include "guest/agent/settings.h"
#include "tests/support/checks.h"
#include "tests/support/command.h"
#include "tests/support/locations.h"
#include "tests/support/run_kind.h"
#include "tests/support/temp_directory.h"

namespace saker::guest {
namespace {

using testing::has;
using Texts = std::vector<std::string>;

constexpr size_t kBufferBytes = 4096;

class Talk : public ::testing::Test {
 protected:
  void say(const HostMessage& message) {
    std::string bytes;
    EXPECT_TRUE(append_from_host(bytes, message));
    guest.receive(bytes, now_ns);
  }

  void welcome(uint64_t next_event, bool wants_introductions = false) {
    say(Welcome{kProtocolVersion, next_event, 500, wants_introductions});
  }

  void add(uint32_t events, int64_t boot_ns = 1) { guest.add({"records", events, boot_ns}); }

  // At most so many bytes of what the guest has to say.
  std::vector<GuestMessage> listen(size_t bytes = SIZE_MAX) {
    std::vector<GuestMessage> messages;
    for (std::string_view output; !(output = guest.output(now_ns).substr(0, bytes)).empty();) {
      guest.sent(output.size());
      bytes -= output.size();
      while (!output.empty()) {
        if (reader.read(output) != FrameReader::Status::kFrame) continue;
        messages.push_back(decode_from_guest(reader.frame()).value());
      }
    }
    return messages;
  }

  Texts heard() {
    Texts words;
    for (const GuestMessage& message : listen()) {
      std::string word =
          Texts{"", "hello", "batch", "heartbeat", "held", "outcome", "notice"}.at(message.index());
      if (const auto* hello = std::get_if<Hello>(&message))
        word += std::to_string(hello->oldest_event);
      if (const auto* batch = std::get_if<Batch>(&message))
        word += std::to_string(batch->first_event);
      words.push_back(word);
    }
    return words;
  }

  Conversation guest{{}, kBufferBytes};
  FrameReader reader;
  int64_t now_ns = kNanosPerSecond;
};

TEST_F(Talk, NothingButHelloIsSaidOrObeyedBeforeAWelcome) {
  add(3);
  guest.notify({});
  say(Ack{4});
  say(Order{1, OrderKind::kKillSession});
  welcome(99);  // for an earlier run
  say(Welcome{.version = kProtocolVersion + 1});
  EXPECT_EQ(heard(), Texts{"hello1"});
  EXPECT_EQ(heard(), Texts{});
  now_ns += kNanosPerSecond;
  EXPECT_EQ(heard(), Texts{"hello1"});
  EXPECT_TRUE(guest.take_requests().messages.empty());

  welcome(0);
  EXPECT_EQ(heard(), (Texts{"heartbeat", "notice", "batch1"}));
  now_ns += (kNanosPerSecond / 2) - 1;
  EXPECT_EQ(heard(), Texts{});
  ++now_ns;
  EXPECT_EQ(heard(), Texts{"heartbeat"});
}

TEST_F(Talk, ADamagedFrameStartsItAfreshAndAnEarlierRoundsAnswerIsDropped) {
  welcome(0);
  say(Hold{1});
  const uint64_t round = guest.take_requests().round;
  guest.answer(round, Held{1});
  EXPECT_EQ(heard(), (Texts{"heartbeat", "held"}));
  guest.receive(std::string_view("\0noise\0", 7), now_ns);
  EXPECT_EQ(heard(), Texts{"hello1"});
  welcome(1);
  guest.answer(round, Held{1});
  EXPECT_EQ(heard(), Texts{"heartbeat"});
}

TEST_F(Talk, ANewHostGetsIntroductionsAheadOfWhatWasNotAcknowledged) {
  welcome(0, true);
  EXPECT_FALSE(guest.take_requests().introduce_at_ns);
  add(3, 10);
  add(2, 20);
  say(Ack{4});
  say(Greeting{});
  EXPECT_EQ(heard(), Texts{"hello4"});
  welcome(0, true);
  EXPECT_EQ(heard(), Texts{"heartbeat"});
  const Conversation::Requests requests = guest.take_requests();
  EXPECT_EQ(requests.introduce_at_ns, 20);
  std::string frames;
  EXPECT_TRUE(append_from_guest(frames, Batch{}));
  guest.introduce(requests.round, frames);
  EXPECT_EQ(heard(), (Texts{"batch0", "batch4"}));
  EXPECT_FALSE(guest.is_settled());
  say(Ack{6});
  EXPECT_TRUE(guest.is_settled());
}

TEST_F(Talk, EachEventArrivesOnceHoweverTheStreamBreaks) {
  std::mt19937 random(3);
  uint64_t made = 0;
  uint64_t next_event = 1;
  size_t times_full = 0;
  const auto serve = [&](size_t bytes) {
    for (const GuestMessage& message : listen(bytes)) {
      if (std::holds_alternative<Hello>(message)) welcome(next_event);
      const auto* const batch = std::get_if<Batch>(&message);
      if (batch == nullptr) continue;
      ASSERT_LE(batch->first_event, next_event);
      if (batch->first_event == next_event) next_event += batch->event_count;
    }
  };
  for (int step = 0; step < 20000; ++step) {
    const auto choice = random() % 100;
    const auto events = static_cast<uint32_t>(1 + (random() % 9));
    times_full += guest.is_full() ? 1 : 0;
    if (choice < 60 && !guest.is_full()) {
      add(events);
      made += events;
    }
    if (choice >= 60) serve(random() % 100);
    if (choice == 97) say(Ack{next_event});
    if (choice == 98) guest.reconnect();
    if (choice == 99) say(Greeting{});
  }
  serve(SIZE_MAX);
  serve(SIZE_MAX);
  EXPECT_EQ(next_event, made + 1);
  EXPECT_GT(times_full, 0);
  say(Ack{next_event});
  EXPECT_TRUE(guest.is_settled());
  EXPECT_FALSE(guest.is_full());
}

TEST(GuestSettings, FlagsWinOverTheKernelsLine) {
  const std::string line =
      "console=ttyS0 nomodule saker.on_no_host=run saker.channel=vsock:9 saker.wait=2s "
      "saker.cgroup=\"/a b/\" -- --wait 3s sh saker.nothing=1\n";
  Settings settings;
  EXPECT_TRUE(read_settings(
      without_kernel_words({"nomodule", "--wait", "3s", "sh", "--help"}, line), line, settings));
  EXPECT_EQ(settings.on_no_host, NoHost::kRun);
  EXPECT_EQ(settings.channel.kind, ChannelAddress::Kind::kVsock);
  EXPECT_EQ(settings.channel.port, 9);
  EXPECT_EQ(settings.cgroup, "/a b");
  EXPECT_EQ(settings.wait, std::chrono::seconds(3));
  EXPECT_EQ(settings.command, (Texts{"sh", "--help"}));
  EXPECT_EQ(Settings().on_no_host, NoHost::kWait);
}

TEST(GuestSettings, AFaultIsNamedWithItsRemedy) {
  const std::vector<std::tuple<Texts, std::string, std::string>> cases = {
      {{"--chanel=auto"}, "", "there is no option --chanel; did you mean 'channel'?"},
      {{"--channel", "vsock:x"}, "", "--channel cannot be 'vsock:x'; give auto, vsock[:PORT]"},
      {{"--channel=unix:/" + std::string(107, 'x')}, "", "at most 107 bytes"},
      {{"--cgroup"}, "", "--cgroup needs a value"},
      {{"--cgroup="}, "", "give an absolute path"},
      {{"--unpin=1"}, "", "--unpin takes no value"},
      {{"--ring=3MiB"}, "", "give a power of two from 256KiB to 1GiB"},
      {{"--user=a"}, "", "--user is for a command"},
      {{"-x"}, "", "there is no option -x"},
      {{}, "saker.on-exit=halt", "saker.on-exit cannot be 'halt'; give one of power-off|reboot"},
      {{}, "saker.wait=soon", "give a duration"},
      {{}, "saker.unpin", "works only as the flag --unpin"}};
  for (const auto& [arguments, line, message] : cases) {
    Settings settings;
    const Result<> read = read_settings(arguments, line, settings);
    EXPECT_TRUE(has(read ? "" : read.error().message, message));
  }
}

TEST(GuestProgram, TheInstalledFileIsStaticAndSmall) {
  if (testing::kIsSanitized) return;  // no sanitizer links statically
  const testing::TempDirectory prefix;
  const testing::CommandResult installed =
      testing::run_command({"cmake", "--install", testing::build_directory() / "userspace/guest",
                            "--prefix", prefix.path()});
  ASSERT_EQ(installed.status, 0) << installed.err;
  const std::string program = testing::text_of(prefix / "bin/saker-guest");
  ASSERT_GT(program.size(), sizeof(Elf64_Ehdr));
  EXPECT_LT(program.size(), 8'000'000);
  EXPECT_EQ(program.find("/etc/nsswitch.conf"), std::string::npos);

  Elf64_Ehdr file{};
  std::memcpy(&file, program.data(), sizeof(file));
  ASSERT_GT(file.e_phnum, 0);
  for (size_t i = 0; i < file.e_phnum; ++i) {
    Elf64_Phdr segment{};
    std::memcpy(&segment, &program.at(file.e_phoff + (i * file.e_phentsize)), sizeof(segment));
    EXPECT_NE(segment.p_type, PT_INTERP);
  }
  EXPECT_TRUE(
      has(testing::run_command({prefix / "bin/saker-guest", "--version"}).out, "saker-guest "));
}

TEST(GuestProgram, TheManualNamesEveryOption) {
  const std::string manual = testing::text_of(testing::source_directory() / "docs/guest-images.md");
  const std::string help = usage();
  for (size_t at = help.find("\n  --"); at != std::string::npos; at = help.find("\n  --", at + 1)) {
    EXPECT_TRUE(has(manual, "`" + help.substr(at + 3, help.find(' ', at + 3) - at - 3)));
  }
}

}  // namespace
}  // namespace saker::guest
