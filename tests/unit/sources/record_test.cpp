#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <random>

#include "sources/kernel/plans.h"
#include "sources/kernel/record_decoder.h"
#include "sources/kernel/uring_requests.h"
#include "tests/unit/sources/records.h"

namespace saker::testing {
namespace {

using namespace std::string_view_literals;

std::string open_record() {
  return RecordBuilder({.type = WIRE_OPENAT,
                        .flags = WIRE_HAS_RESULT,
                        .pid = 7,
                        .result = 3,
                        .args = {static_cast<uint32_t>(AT_FDCWD), 0x7fff1234, O_WRONLY, 0644, 9}})
      .add(SECTION_TEXT, "../link")
      .add(SECTION_BASE, "b\0a\0"sv)
      .add(SECTION_FILE, raw_bytes(wire_file{.inode = 5, .number = 3, .mode = S_IFREG}))
      .add(SECTION_FILE_PATH, "file\0to\0path\0"sv)
      .bytes();
}

TEST(RecordDecoder, OrdersPathsAndKeepsOnlyNamedArguments) {
  const std::string bytes = open_record();
  RawRecord record;
  ASSERT_TRUE(record.parse(bytes));
  RecordDecoder decoder;
  const Event& event = decoder.decode(record, 0);
  EXPECT_EQ(event.args, (std::array<int64_t, 6>{AT_FDCWD, 0, O_WRONLY, 0644, 0, 0}));
  EXPECT_EQ(event.texts[0].text, "../link");
  EXPECT_EQ(event.texts[0].base, "/a/b");
  EXPECT_EQ(event.fd.path, "/path/to/file");
  EXPECT_EQ(event.fd.kind, FdKind::kFile);
  EXPECT_FALSE(event.is_truncated);
}

TEST(RecordDecoder, OrdersNamesOfEveryLength) {
  std::mt19937 random(1);
  RecordDecoder decoder;
  for (int round = 0; round < 2000; ++round) {
    std::string names;
    std::string path;
    for (size_t depth = 1 + random() % 6; depth > 0; --depth) {
      std::string name(random() % 36, ' ');
      for (char& c : name) c = static_cast<char>(1 + random() % 255);
      names += name + '\0';
      path.insert(0, '/' + name);
    }
    const std::string bytes = RecordBuilder({.type = WIRE_OPENAT})
                                  .add(SECTION_TEXT, "a")
                                  .add(SECTION_BASE, names)
                                  .bytes();
    RawRecord record;
    ASSERT_TRUE(record.parse(bytes));
    ASSERT_EQ(decoder.decode(record, 0).texts[0].base, path);
  }
}

TEST(RecordDecoder, ACutPathCannotPassForAnAbsoluteOne) {
  const std::string bytes = RecordBuilder({.type = WIRE_OPENAT})
                                .add(SECTION_FILE, raw_bytes(wire_file{.mode = S_IFREG}))
                                .add(SECTION_FILE_PATH, "x\0tmp\0"sv, SECTION_CUT)
                                .bytes();
  RawRecord record;
  ASSERT_TRUE(record.parse(bytes));
  RecordDecoder decoder;
  const Event& event = decoder.decode(record, 0);
  EXPECT_EQ(event.fd.path, ".../tmp/x");
  EXPECT_TRUE(event.is_truncated);
}

TEST(RawRecord, RefusesEveryShortenedRecord) {
  const std::string bytes = open_record();
  RawRecord record;
  for (size_t size = 0; size < bytes.size(); ++size) {
    EXPECT_FALSE(record.parse(std::string_view(bytes).substr(0, size))) << size;
  }
}

TEST(RawRecord, RefusesATypeThatNoProbeSends) {
  RawRecord record;
  EXPECT_TRUE(record.parse(RecordBuilder({.type = WIRE_SYSCALL_TYPES - 1}).bytes()));
  for (const uint16_t type : {576, 610, 640, 65449}) {
    EXPECT_FALSE(record.parse(RecordBuilder({.type = type}).bytes())) << type;
  }
}

TEST(RawRecord, DamagedSectionsStayInsideTheRecord) {
  std::mt19937 random(1);
  RecordDecoder decoder;
  for (int round = 0; round < 20000; ++round) {
    std::string bytes = open_record();
    for (int flip = 0; flip < 3; ++flip) {
      bytes[random() % bytes.size()] = static_cast<char>(random() % 24);
    }
    RawRecord record;
    if (!record.parse(bytes)) continue;
    for (unsigned kind = 0; kind < SECTION_KINDS; ++kind) {
      if (record.has(kind)) ASSERT_LE(record.bytes(kind).end(), bytes.data() + bytes.size());
    }
    ASSERT_LE(decoder.decode(record, 0).fd.path.size(), bytes.size());
  }
}

class UringPairing : public ::testing::Test {
 protected:
  void submit(uint64_t request, uint16_t flags = 0, uint32_t pid = 7) {
    const std::string bytes =
        RecordBuilder({.type = WIRE_OPENAT, .flags = flags, .session = 1, .pid = pid})
            .add(SECTION_TEXT, std::to_string(request))
            .add(SECTION_REQUEST, raw_bytes(request))
            .bytes();
    RawRecord record;
    record.parse(bytes);
    requests.submit(record, bytes);
  }

  bool complete(uint64_t request, int64_t result) {
    const std::string bytes =
        RecordBuilder(
            {.type = WIRE_URING_RESULT, .flags = WIRE_HAS_RESULT, .session = 1, .result = result})
            .add(SECTION_REQUEST, raw_bytes(request))
            .bytes();
    RawRecord record;
    record.parse(bytes);
    return requests.complete(record);
  }

  std::string seen;
  UringRequests requests{[this](const RawRecord& record) {
    const bool has_result = (record.header.flags & WIRE_HAS_RESULT) != 0;
    seen.append(record.bytes(SECTION_TEXT));
    seen += has_result ? "=" + std::to_string(record.header.result) + " " : "? ";
  }};
};

TEST_F(UringPairing, ResultsFindTheirRequestsInAnyOrder) {
  submit(1);
  submit(2);
  complete(2, -2);
  complete(1, 5);
  EXPECT_EQ(seen, "2=-2 1=5 ");
  EXPECT_FALSE(requests.is_waiting());
  EXPECT_FALSE(complete(1, 5));
}

TEST_F(UringPairing, ALateResultFollowsTheBareRequest) {
  submit(1);
  requests.release_overdue(UringRequests::kPatienceNs - 1);
  EXPECT_EQ(seen, "");
  requests.release_overdue(UringRequests::kPatienceNs);
  complete(1, 4);
  EXPECT_EQ(seen, "1? 1=4 ");
}

TEST_F(UringPairing, NothingWaitsForAResultThatCannotCome) {
  submit(1, WIRE_NO_COMPLETION);
  submit(2, 0, 8);
  submit(3, 0, 9);
  requests.release_process(1, 8);
  EXPECT_EQ(seen, "1? 2? ");
}

TEST_F(UringPairing, AFullTableLetsTheOldestGo) {
  for (uint64_t request = 1; request <= UringRequests::kCapacity + 1; ++request) submit(request);
  EXPECT_EQ(seen, "1? ");
  EXPECT_FALSE(complete(1, 0));
  EXPECT_TRUE(complete(2, 0));
}

TEST(Plans, EveryUsualCallIsReachableFromThe32BitTable) {
  std::array<syscall_plan, PLAN_TOTAL> plans{};
  fill_plans(plans, {});
  EventTypeSet native;
  EventTypeSet narrow;
  for (size_t index = 0; index < plans.size(); ++index) {
    if (plans[index].action == PLAN_COUNT) continue;
    (index < PLANS_32_BIT ? native : narrow).set(plans[index].type);
  }
  for (const EventTypeInfo& type : all_event_types()) {
    if (!native[index_of(type.type)] || type.name == "kexec_file_load") continue;
    EXPECT_TRUE(narrow[index_of(type.type)]) << type.name;
  }
  EXPECT_TRUE(native[index_of(EventType::kOpenat)]);
  EXPECT_FALSE(native[index_of(EventType::kRead)]);
}

}  // namespace
}  // namespace saker::testing
