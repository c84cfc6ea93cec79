#include <netinet/tcp.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "event/arena_text.h"
#include "sources/kernel/dns_exchanges.h"
#include "sources/kernel/record_decoder.h"
#include "sources/kernel/uring_requests.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/real_records.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/unit/sources/dns_samples.h"
#include "tests/unit/sources/records.h"

namespace saker::fuzz {
namespace {

using testing::raw_bytes, testing::RecordBuilder;

// As EventStream, but for the clocks, hashes and names, which it would take from this machine.
void run_ring(Text input) {
  Live live(input);
  RecordDecoder decoder;
  DnsExchanges dns;
  const auto deliver = [&](const RawRecord& record) {
    const wire_header& header = record.header;
    const Event& event = decoder.decode(record, 0);
    if (header.type != WIRE_DNS_PACKET) return live.on_event(event);
    dns.add(event,
            {header.args[0] != 0, (header.args[2] & TH_SYN) != 0,
             static_cast<uint32_t>(header.args[1])},
            live);
  };
  UringRequests uring(deliver);
  for (const Text bytes : Pieces(input)) {
    RawRecord record;
    if (!record.parse(bytes) || record.header.type == WIRE_CGROUP_EMPTY) continue;
    if (record.header.type == WIRE_URING_RESULT) {
      uring.complete(record);
    } else if (record.has(SECTION_REQUEST)) {
      uring.submit(record, bytes);
    } else {
      deliver(record);
    }
  }
  uring.release_overdue(INT64_MAX);
}

std::string walked(Text path) {
  std::string names;
  while (!path.empty()) {
    const Text name = take_until(path, '/');
    if (!name.empty()) names.insert(0, std::string(name) + '\0');
  }
  return names;
}

void add_descriptor(RecordBuilder& record, const Descriptor& fd) {
  const bool is_socket = fd.kind == FdKind::kSocket;
  const uint16_t mode = is_socket ? S_IFSOCK : S_IFREG;
  record.add(SECTION_FILE,
             raw_bytes(wire_file{.inode = fd.inode, .number = fd.number, .mode = mode}));
  record.add(SECTION_FILE_PATH, walked(fd.path));
  if (!is_socket) return;
  const Socket& socket = fd.socket;
  wire_socket wire{.local_port = socket.local.port,
                   .remote_port = socket.remote.port,
                   .family = socket.family,
                   .type = socket.type,
                   .protocol = socket.protocol,
                   .is_server = socket.is_server,
                   .is_connected = socket.is_connected};
  std::memcpy(wire.local_address, &socket.local.address, sizeof(IpAddress));
  std::memcpy(wire.remote_address, &socket.remote.address, sizeof(IpAddress));
  record.add(SECTION_SOCKET, raw_bytes(wire));
  std::string address(raw_bytes(socket.family));
  address += socket.family == AF_UNIX ? socket.unix_name : "\1\xbb\xc0\1\2\3 and room for IPv6 too";
  record.add(SECTION_ADDRESS, address);
  if (socket.family == AF_UNIX) record.add(SECTION_UNIX_NAME, address);
}

void add_task(RecordBuilder& record, const Event& event) {
  wire_thread thread{.uid = 1000, .euid = 1000, .vtid = event.tid};
  event.thread->name.copy(thread.name, sizeof(thread.name));
  record.add(SECTION_THREAD, raw_bytes(thread)).add(SECTION_CWD, walked(event.thread->cwd));
  if (event.process == nullptr) return;
  record.add(SECTION_PROCESS, raw_bytes(wire_process{.start_boot_ns = event.process->start_boot_ns,
                                                     .vpid = event.pid,
                                                     .parent_pid = event.process->parent_pid}));
  if (event.image == nullptr) return;
  record.add(SECTION_IMAGE, raw_bytes(wire_image{.arguments_bytes = event.image->arguments_bytes}))
      .add(SECTION_IMAGE_PATH, walked(event.image->path))
      .add(SECTION_ARGUMENTS, event.image->arguments.substr(0, 100))
      .add(SECTION_ENVIRONMENT, event.image->environment);
}

RecordBuilder record_of(const Event& event) {
  wire_header header{.type = static_cast<uint16_t>(event.type),
                     .flags = WIRE_HAS_RESULT,
                     .pid = event.pid,
                     .tid = event.tid,
                     .result = event.result};
  std::ranges::copy(event.args, header.args);
  RecordBuilder record(header);
  for (uint16_t slot = 0; const TextArgument& text : event.texts) {
    if (text.is_present) {
      record.add(SECTION_TEXT + slot, text.text).add(SECTION_BASE + slot, walked(text.base));
    }
    ++slot;
  }
  if (event.fd.kind != FdKind::kNone) add_descriptor(record, event.fd);
  if (event.thread != nullptr) add_task(record, event);
  return record;
}

// Each is the first exec, and then a few records in a row.
void add_runs(const Texts& records, Texts& seeds) {
  constexpr size_t kRun = 3;
  for (size_t first = 1; first + kRun <= records.size(); first += kRun - 1) {
    seeds.push_back(
        join_pieces(Texts{records[0]} + Texts(&records[first], &records[first] + kRun)));
  }
}

Texts ring_seeds() {
  struct Encoder : EventSink {
    void on_event(const Event& event) override {
      if (event.pid != 0 && event.type != EventType::kDns)
        records.push_back(record_of(event).bytes());
    }
    Texts records;
  } day;
  play_samples(day);
  Texts seeds;
  add_runs(day.records, seeds);
  add_runs(real_records(), seeds);
  const TextArgument path{"name", "/work", true};
  for (const EventTypeInfo& info : all_event_types()) {
    if (info.params.empty()) continue;
    const Event call{.type = info.type, .pid = 100, .args = {1, 2, 3, 4}, .texts = {path, path}};
    seeds.push_back(join_pieces({day.records[0], record_of(call).add(SECTION_DATA, "x").bytes()}));
  }
  const auto request = [](uint16_t type) {
    return RecordBuilder({.type = type}).add(SECTION_REQUEST, "request!").bytes();
  };
  const auto packet = [](uint64_t is_inbound, Text data) {
    return RecordBuilder({.type = WIRE_DNS_PACKET, .args = {is_inbound}})
        .add(SECTION_DATA, data)
        .bytes();
  };
  return seeds + Texts{join_pieces({request(WIRE_OPENAT), request(WIRE_URING_RESULT)}),
                       join_pieces({packet(0, testing::question()), packet(1, testing::answer())})};
}

}  // namespace

Target ring_target() {
  return {{"records", run_ring, ring_seeds, {"userspace/report/path_kinds.cpp"}, true}};
}

}  // namespace saker::fuzz
