#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "event/flat_event.h"
#include "outputs/formats/activity.h"
#include "outputs/formats/format.h"
#include "sys/arena.h"

// What a record says, gathered once for every format. What is not known is empty. The views hold as
// long as the record and the arena.
namespace saker::outputs {

using Text = std::string_view;
using Texts = std::span<const Text>;
using Number = std::optional<int64_t>;

struct ProcessFacts {
  Number pid;  // without it, there is no process
  Number vpid;
  Number start_ns;
  Text entity_id;
  Text name;
  Text path;
  Text sha256;
  Text command_line;
  Texts arguments;
  Text directory;
};

struct UserFacts {
  Text uid;
  Text name;
  Text gid;
  Text group;
};

enum class FileType : uint8_t { kUnknown, kFile, kDirectory, kSymlink };

struct FileFacts {
  Text path;          // resolved, where the kernel told
  Text spelled_path;  // if it differs
  Text old_path;      // before a rename
  Text link_target;
  Text inode;
  FileType type = FileType::kUnknown;
};

struct EndpointFacts {
  Text ip;
  Number port;
  Text domain;
  Text unix_name;

  bool is_known() const { return !ip.empty() || !unix_name.empty(); }
  bool is_v6() const { return ip.find(':') != Text::npos; }
};

struct NetworkFacts {
  EndpointFacts client;
  EndpointFacts server;
  Text transport;
  bool is_inbound = false;

  Text dns_name;
  Text dns_type;
  Text dns_code;
  Texts dns_answers;
};

struct ContainerFacts {
  Text id;
  Text repository;
  Text tag;
};

enum class CallOutcome : uint8_t { kUnknown, kSuccess, kFailure };

// Of the event, or of a finding's cause.
struct EventFacts {
  const Observation* seen = nullptr;
  Activity activity = Activity::kNone;  // one that has the process, file or endpoint that it needs
  Text type;
  CallOutcome outcome = CallOutcome::kUnknown;
  Text error;  // "EACCES"
  Number step;
  Number exit_code;
  ProcessFacts process;
  ProcessFacts parent;
  UserFacts user;
  FileFacts file;
  NetworkFacts network;
  bool has_cut = false;
};

struct Facts {
  RecordKind record{};
  Text kind;  // a finding's kind, or "event", "checkpoint" or "heartbeat"
  Text id;
  Text title;  // never empty
  Text message;
  Text hostname;
  Text version;
  int64_t time_ns = 0;
  Priority priority = Priority::kInformational;  // one that has a name

  Text session_id;
  const SessionHeader* session = nullptr;  // never null; blank when unknown
  ContainerFacts container;
  Number event_number;
  EventFacts event;
  std::span<const FlatField> fields;  // a finding's output fields, or an event's parameters

  const Finding* finding = nullptr;
  Texts tags;
  Text action;
  Text would_action;
  int64_t count = 1;
  Number last_time_ns;  // with a count above 1

  Text origin;
  Number trail_size;
  Text checkpoint;  // as one word
  Number interval_ms;

  // As Falco words it, which ends with the container even outside one.
  Text whole_message() const { return finding != nullptr ? finding->message : message; }
};

Facts gather_facts(const Record& record, Arena& arena);

// `seen` has the arena for the results.
EventFacts gather_event_facts(const Observation& seen, RecordKind record);

constexpr int64_t milliseconds_of(int64_t time_ns) { return time_ns / 1'000'000; }

}  // namespace saker::outputs
