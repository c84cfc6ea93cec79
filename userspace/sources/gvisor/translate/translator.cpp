#include "sources/gvisor/translate/translator.h"

#include <algorithm>
#include <csignal>

#include "sys/spawn.h"

namespace saker::gvisor {
namespace {

struct Blindness {
  std::string_view what;
  std::string_view why;
};

constexpr Blindness kBlindSpots[] = {
    {"the paths of deletes, renames, links, mounts and other changes but opens",
     "gVisor gives only the registers of those calls"},
    {"the file that an open reached", "gVisor gives its path as spelled, through any links"},
    {"DNS, and datagrams sent without a connect", "gVisor gives neither data nor their addresses"},
    {"capabilities, terminals, and the interpreters of scripts", "gVisor does not report them"},
    {"paths and arguments that are not UTF-8", "gVisor leaves out the messages that hold them"},
    {"the arguments of a brief `runsc exec`", "gVisor does not report its start"},
};

}  // namespace

void Translator::emit(Event& event) {
  event.session = session_;
  event.time_ns = time_ns_;
  sink_->on_event(event);
}

void Translator::add_loss(uint64_t count) {
  unmatched_drops_ = count;
  add_event({.type = EventType::kLoss, .args = {static_cast<int64_t>(count)}});
}

void Translator::note_hidden_call() {
  if (unmatched_drops_ > 0) {
    --unmatched_drops_;
  } else {
    add_event({.type = EventType::kLoss, .args = {1}});
  }
}

void Translator::add_blind_spots() {
  for (const auto& [what, why] : kBlindSpots) {
    add_event({.type = EventType::kBlindSpot, .texts = {given_text(what), given_text(why)}});
  }
  std::string names;
  for (const EventTypeInfo& info : all_event_types().first(kSyscallTypeLimit)) {
    const bool is_untraced =
        info.recording == Recording::kOnDemand && info.type != EventType::kSocketpair;
    if (is_untraced && (*named_types_)[index_of(info.type)])
      names.append(names.empty() ? "" : ", ").append(info.name);
  }
  if (names.empty()) return;
  add_event({.type = EventType::kBlindSpot,
             .texts = {given_text(names),
                       given_text("a rule names them, and gVisor is not asked for them")}});
}

bool Translator::is_of_stranger(const Message& message) const {
  return message.type != MessageType::kThreadExit && message.type != MessageType::kProcessExit &&
         !tasks_.has_process(message.context.pid);
}

void Translator::translate(const Message& message, const RunningProcess* stranger) {
  const Context& context = message.context;
  arena_.reset();
  tasks_.trim();
  time_ns_ = context.time_ns > 0 ? std::min(context.time_ns, now_ns_) : now_ns_;
  if (message.type == MessageType::kContainerStart) return start_container(message, stranger);
  if (message.type == MessageType::kThreadExit) return end_thread(message);
  Task& process = process_of(message, stranger);
  if (message.type == MessageType::kExec) return complete_exec(message, process);
  settle_exec(message, process);
  if (message.type == MessageType::kProcessExit) {
    return end_process(context.pid, static_cast<int>(message.args[0]));
  }
  call(message, process, thread_of(context, process));
}

int Translator::finish() {
  const int status = first_status_.value_or(SIGKILL);
  // No point shows the end of a sandbox's first process but that of its threads.
  if (tasks_.has_process(first_pid_)) end_process(first_pid_, status);
  return shell_status(status);
}

}  // namespace saker::gvisor
