#include "trail/restater.h"

#include <algorithm>

#include "event/schema/records.h"

namespace saker {
namespace {

constexpr size_t kMaxArgumentsBytes = 1024;

void add_process(RecordEncoder& records, const Process& process, std::string_view nested_id,
                 int64_t time_ns) {
  const Thread& main = process.main_thread;
  const ThreadInfo thread{.name = main.name,
                          .cwd = main.cwd,
                          .cwd_is_outside_root = main.cwd_is_outside_root,
                          .vtid = main.vtid,
                          .credentials = main.credentials,
                          .job = main.job};
  ImageInfo image;
  if (const Image* known = process.image.get()) {
    image = {.path = known->path,
             .arguments = std::string_view(known->arguments).substr(0, kMaxArgumentsBytes),
             .arguments_bytes = known->arguments_bytes,
             .environment_bytes = known->environment_bytes,
             .sha256 = known->sha256,
             .file = known->file};
  }
  Event event{.type = EventType::kProcInfo,
              .time_ns = time_ns,
              .pid = process.pid,
              .tid = process.pid,
              .process = &process.info,
              .thread = &thread,
              .image = process.image ? &image : nullptr};
  event.texts[kNestedIdSlot] = {.text = nested_id, .is_present = !nested_id.empty()};
  records.add(event);
}

}  // namespace

// A session with very many processes must not fill each segment with them.
Restater::Restater(uint64_t segment_bytes)
    : max_bytes_(std::clamp<uint64_t>(segment_bytes / 16, 16 << 10, 4 << 20)) {}

void Restater::observe(const Event& event) {
  using enum EventType;
  if (event.image != nullptr) {
    // Only what a restatement holds.
    ImageInfo image = *event.image;
    image.arguments = image.arguments.substr(0, kMaxArgumentsBytes);
    image.environment = {};
    Event brief = event;
    brief.image = &image;
    tracker_.observe(brief);
  } else if (event.process != nullptr || event.thread != nullptr || event.type == kProcExit ||
             event.type == kThreadExit || event.type == kFileHash || event.type == kSessionStart ||
             event.type == kSessionEnd) {
    tracker_.observe(event);
  }
  // The tracker forgets an exited process only at the next event.
  if (event.type == kProcExit) tracker_.observe({.type = kOverload, .session = event.session});
}

NewBlock Restater::restate(uint64_t ordinal, const UnfinishedSession& session,
                           std::optional<SessionKey> key) const {
  RecordEncoder records;
  records.add(Event{.type = EventType::kSessionStart,
                    .time_ns = session.start_time_ns,
                    .header = &session.header});
  std::vector<const Process*> living;
  if (key) {
    tracker_.for_each_process(*key, [&](const Process& process) { living.push_back(&process); });
  }
  std::ranges::sort(living, {}, [](const Process* process) {
    return std::pair(process->info.start_boot_ns, process->pid);
  });
  const size_t limit = records.bytes().size() + max_bytes_;
  for (const Process* process : living) {
    if (records.bytes().size() >= limit) break;
    const ProcessDetails* const details = tracker_.find_session(*key)->find_details(process->pid);
    add_process(records, *process, details->nested_id, session.last_time_ns);
  }
  return {.header = {.session = ordinal,
                     .session_id = session.header.id,
                     .restatement = Restatement{.last_event_number = session.last_event_number,
                                                .latest_time_ns = session.last_time_ns}},
          .records = records.take()};
}

}  // namespace saker
