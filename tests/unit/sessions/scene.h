#pragma once

#include <fcntl.h>
#include <netinet/in.h>

#include <map>
#include <string>
#include <vector>

#include "event/arena_text.h"
#include "event/field.h"
#include "sessions/session_tracker.h"

namespace saker::testing {

inline constexpr int64_t kSceneStartNs = 1'767'323'045'000'000'000;  // 2026-01-02T03:04:05Z
inline constexpr int64_t kSceneTickNs = 1'000'000;
inline constexpr uint32_t kAgentPid = 100;

// As a rule's output shows it, but "(missing)" for a missing value, which <NA> need not be.
inline std::string shown(const Observation& observation, std::string_view field) {
  const Result<FieldRef> ref = parse_field(field);
  if (!ref) return ref.error().message;
  const Value value = printed_value(*ref, observation);
  std::string text;
  append_text(text, value);
  return value.is_missing() ? "(missing)" : text;
}

inline TextArgument path_argument(std::string_view text, std::string_view base = "/work") {
  return {.text = text, .base = text.starts_with('/') ? "" : base, .is_present = true};
}

inline Endpoint endpoint(std::string_view address, uint16_t port) {
  return {IpAddress::parse(address).value(), port};
}

inline Descriptor tcp_client(std::string_view server, uint16_t port) {
  return {.kind = FdKind::kSocket,
          .number = 4,
          .inode = 77,
          .socket = {.family = AF_INET,
                     .type = SOCK_STREAM,
                     .is_connected = true,
                     .has_local = true,
                     .has_remote = true,
                     .local = endpoint("10.0.0.2", 40000),
                     .remote = endpoint(server, port)}};
}

// Plays one session to a tracker, as the kernel source would. It starts with `agent --task x`,
// whose pid is kAgentPid, run by alice in /work.
class Scene {
 public:
  explicit Scene(EventSink* copy_to = nullptr, ObservationSink* show_to = nullptr)
      : copy_to_(copy_to), show_to_(show_to) {
    for (const EventTypeInfo& info : all_event_types()) {
      if (info.recording == Recording::kAlways) header_.recorded_types.push_back(info.type);
    }
    play({.type = EventType::kSessionStart, .header = &header_});
    play({.type = EventType::kUserInfo,
          .args = {1000},
          .texts = {{{"alice", {}, true}, {"/home/alice", {}, true}, {"/bin/zsh", {}, true}}}});
    play({.type = EventType::kGroupInfo, .args = {50}, .texts = {{{"staff", {}, true}}}});
    tasks_[kAgentPid] = {.info = next_process(kAgentPid, 99)};
    exec(kAgentPid, "/opt/agent", {"agent", "--task", "x"});
  }

  const Observation& play(const Event& event) {
    event_ = event;
    event_.number = ++number_;
    event_.time_ns = now_ns += kSceneTickNs;
    if (event_.tid == 0) event_.tid = event_.pid;
    if (copy_to_ != nullptr) copy_to_->on_event(event_);
    last_ = &tracker.observe(event_);
    if (show_to_ != nullptr) show_to_->on_observation(*last_);
    return *last_;
  }

  // A call that returned. It is the agent's unless it names a pid.
  const Observation& call(Event event) {
    event.has_result = true;
    if (event.pid == 0) event.pid = kAgentPid;
    return play(event);
  }

  const Observation& fork(uint32_t parent, uint32_t child) {
    Task& task = tasks_[child] = {next_process(child, parent), tasks_[parent].name};
    thread_ = thread_of(child);
    return call(
        {.type = EventType::kClone, .pid = child, .process = &task.info, .thread = &thread_});
  }

  // `image` may say more of the executable. `spelled` is the path given to execve, if it differs.
  const Observation& exec(uint32_t pid, std::string_view path, const std::vector<std::string>& argv,
                          const ImageInfo& image = {}, std::string_view spelled = {}) {
    if (spelled.empty()) spelled = path;
    arguments_.clear();
    for (const std::string& word : argv) arguments_.append(word).push_back('\0');
    image_ = image;
    image_.path = path;
    image_.arguments = arguments_;
    image_.arguments_bytes = arguments_.size();
    tasks_[pid].name = filename_of(spelled).substr(0, 15);
    thread_ = thread_of(pid);
    return call({.type = EventType::kExecve,
                 .pid = pid,
                 .texts = {path_argument(spelled)},
                 .process = &tasks_[pid].info,
                 .thread = &thread_,
                 .image = &image_});
  }

  const Observation& spawn(uint32_t parent, uint32_t child, std::string_view path,
                           const std::vector<std::string>& argv, const ImageInfo& image = {}) {
    fork(parent, child);
    return exec(child, path, argv, image);
  }

  const Observation& open(uint32_t pid, std::string_view spelled, std::string_view resolved,
                          int flags = O_RDONLY, uint64_t inode = 9) {
    return call({.type = EventType::kOpenat,
                 .pid = pid,
                 .result = 3,
                 .args = {AT_FDCWD, 0, flags, 0644},
                 .texts = {path_argument(spelled)},
                 .fd = {.kind = FdKind::kFile,
                        .number = 3,
                        .device = 0x801,
                        .inode = inode,
                        .path = resolved}});
  }

  const Observation& answer(std::string_view name, std::string_view address) {
    answer_ = IpAddress::parse(address).value();
    return play({.type = EventType::kDns,
                 .pid = kAgentPid,
                 .args = {1, 1, 0, 60},
                 .texts = {{{name, {}, true}}},
                 .addresses = {&answer_, 1}});
  }

  const Observation& exit(uint32_t pid) {
    tasks_.erase(pid);
    return play({.type = EventType::kProcExit, .pid = pid});
  }

  // Any call of this process, to see its state by.
  const Observation& look_at(uint32_t pid, uint32_t tid = 0) {
    return call({.type = EventType::kClose, .pid = pid, .tid = tid});
  }

  ThreadInfo thread_of(uint32_t pid) {
    return {.name = tasks_[pid].name,
            .cwd = "/work",
            .vtid = pid,
            .credentials = {.uid = 1000, .euid = 1000, .gid = 50, .egid = 50},
            .job = {.sid = 90, .pgid = kAgentPid, .vsid = 90, .vpgid = kAgentPid, .tty = 34816}};
  }

  std::string operator[](std::string_view field) const { return shown(*last_, field); }

  SessionTracker tracker;
  int64_t now_ns = kSceneStartNs;

 private:
  struct Task {
    ProcessInfo info;
    std::string name;
  };

  ProcessInfo next_process(uint32_t pid, uint32_t parent) const {
    return {.start_boot_ns = number_,
            .start_time_ns = now_ns,
            .vpid = pid,
            .parent_pid = parent,
            .creator_pid = parent};
  }

  EventSink* copy_to_;
  ObservationSink* show_to_;
  SessionHeader header_{.id = "s1",
                        .name = "review",
                        .labels = {{"team", "red"}},
                        .command = {"agent", "--task", "x"},
                        .hostname = "box"};
  std::map<uint32_t, Task> tasks_;
  Event event_;  // it points into the next four
  ThreadInfo thread_;
  ImageInfo image_;
  std::string arguments_;
  IpAddress answer_;
  const Observation* last_ = nullptr;
  uint64_t number_ = 0;
};

}  // namespace saker::testing
