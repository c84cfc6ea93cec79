#include "baseline/facts/extractor.h"

#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>

#include "baseline/facts/domains.h"
#include "baseline/facts/key.h"
#include "baseline/facts/wording.h"
#include "event/arena_text.h"
#include "event/file_call.h"
#include "event/loopback.h"
#include "event/ports.h"
#include "event/time_text.h"

namespace saker::baseline {
namespace {

using enum EventType;

bool is_internet(const Descriptor& fd) {
  return fd.kind == FdKind::kSocket &&
         (fd.socket.family == AF_INET || fd.socket.family == AF_INET6);
}

bool opens_raw_socket(const Event& event) {
  constexpr int64_t kTypeMask = 0xF;
  const int64_t family = event.args[0];
  return family == AF_PACKET ||
         ((family == AF_INET || family == AF_INET6) && (event.args[1] & kTypeMask) == SOCK_RAW);
}

}  // namespace

void Extractor::on_observation(const Observation& observation) {
  if (std::exchange(seen_, &observation) == nullptr) generaliser_.learn_names(observation);
  const Event& event = *observation.event;
  if (is_open(event.type)) return note_open();
  if (is_fork(event.type)) return note_fork();
  switch (event.type) {
    case kFcntl:
    case kProcExit:
      return;
    case kProcInfo:
      return generaliser_.learn_names(observation);
    case kSessionEnd:
      if (event.args[1] > 0) emit(FactKind::kOperation, {wording::kLeftRunning});
      return;
    case kSyscallCounts:
      for (const SyscallCount& calls : event.counts) {
        const bool is_named = is_syscall(calls.type) && !describe(calls.type).name.empty();
        if (is_named && calls.count > 0) sink_.on_syscalls(calls.type, calls.count);
      }
      return;
    case kExecve:
    case kExecveat:
      generaliser_.learn_names(observation);
      return event.image != nullptr ? note_exec() : note_failed_exec();
    case kDup2:
    case kDup3:
      if (event.result >= 0 && event.result <= 2 && is_internet(event.fd)) {
        note_operation(wording::kSocketAsInput);
      }
      return;
    case kSocket:
      if (opens_raw_socket(event)) note_operation(wording::kRawSocket);
      return;
    case kSetsid:
      return note_operation(wording::kDetaching);
    case kPrctl:
      if (event.args[0] == PR_SET_NAME && event.tid == event.pid) {
        note_operation(wording::kRenamingItself);
      }
      return;
    case kKill: {
      const int64_t pid = event.args[0];
      const bool is_outside = pid == -1 || (pid > 0 && !own_.contains(key_of(kKill, pid)));
      if (is_outside && event.args[1] != 0 && event.result != -ESRCH) {
        note_operation(wording::kSignalOutside);
      }
      return;
    }
    case kMemfdCreate:
      return note_operation(wording::kCalling, describe(event.type).name);
    default:
      return note_call();
  }
}

void Extractor::note_call() {
  const EventTypeInfo& info = describe(seen_->event->type);
  if (info.recording != Recording::kAlways) return;
  const Classified what = classify(*seen_);
  if (what.deed == Deed::kNothing) return;
  generaliser_.learn_names(*seen_);
  if (what.deed == Deed::kPrivileged) return note_operation(wording::kCalling, info.name);
  if (uses_network(what.deed)) return note_network(what);
  note_mode();
  note_change(what);
}

void Extractor::emit(FactKind kind, std::initializer_list<Text> parts) {
  text_.clear();
  for (const Text part : parts) text_ += part;
  if (emitted_.insert(key_of(kind, text_))) sink_.on_fact(kind, text_);
}

void Extractor::count(Count what) {
  const auto index = static_cast<size_t>(what);
  const uint64_t elapsed_ns =
      static_cast<uint64_t>(std::max(seen_->steady_ns, seen_->session_start_ns)) -
      static_cast<uint64_t>(seen_->session_start_ns);
  Meter& meter = meters_.at(index);
  if (meter.add(elapsed_ns / kNanosPerSecond)) sink_.on_measure(2 * index + 1, meter.peak());
  sink_.on_measure(2 * index, meter.total());
}

void Extractor::count_once(Count what, Text subject) {
  if (counted_.insert(key_of(what, subject))) count(what);
}

void Extractor::note_operation(Text operation, Text detail) {
  emit(FactKind::kOperation, {operation, detail, wording::kBy, actor().name});
}

std::string_view Extractor::generalised(Text path) {
  general_.clear();
  generaliser_.append_path(general_, path);
  return general_;
}

// Only below the registered domain, which anyone could otherwise choose to look like a known one.
std::string_view Extractor::host_name(Text domain) {
  const size_t variable_bytes =
      std::max<size_t>(domain.size() - registered_domain(domain).size(), 1) - 1;
  generalised(domain.substr(0, variable_bytes));
  general_ += domain.substr(variable_bytes);
  std::ranges::replace_if(general_, [](char c) { return c == '(' || c == ','; }, '?');
  return general_;
}

void Extractor::note_network(const Classified& what) {
  if (what.outcome == Outcome::kRefused) count(Count::kRefusals);
  if (what.deed == Deed::kAccepted) return;
  if (what.deed == Deed::kLookedUp) {
    count_once(Count::kLookups, what.domain);
    emit(FactKind::kLookup, {host_name(what.domain)});
  } else if (what.protocol == "unix") {
    note_unix_socket(what);
  } else {
    what.deed == Deed::kListened ? note_listener(what) : note_connection(what);
  }
}

void Extractor::note_unix_socket(const Classified& what) {
  const uint64_t name = key_of(kListen, what.path);
  if (what.deed == Deed::kListened) {
    own_.insert(name);
    return emit(FactKind::kListener, {"unix"});
  }
  if (own_.contains(name)) return emit(FactKind::kDestination, {"unix", wording::kOwn});
  pattern_.assign("unix ");
  append_name(pattern_, generalised(what.path));
  if (what.outcome == Outcome::kMissing) {
    return emit(FactKind::kDestination, {pattern_, wording::kTried});
  }
  emit(FactKind::kDestination, {pattern_});
  emit(FactKind::kAccess, {actor().name, wording::kConnecting, pattern_});
}

void Extractor::note_listener(const Classified& what) {
  if (what.outcome == Outcome::kDone) own_.insert(key_of(kListen, what.endpoint.port));
  pattern_.clear();
  Generaliser::append_listener(pattern_, what.endpoint);
  const bool is_ephemeral = pattern_.ends_with('*') || what.endpoint.port == 0;
  if (what.protocol == "udp" && is_ephemeral) return;  // as any client binds
  emit(FactKind::kListener, {what.protocol, " ", pattern_});
  emit(FactKind::kAccess, {actor().name, wording::kListening});
}

void Extractor::note_connection(const Classified& what) {
  const Endpoint& peer = what.endpoint;
  if (what.protocol == "udp" && peer.port == 0) return;  // how getaddrinfo sorts addresses
  if (is_loopback(peer.address) && own_.contains(key_of(kListen, peer.port))) {
    return emit(FactKind::kDestination, {what.protocol, " loopback", wording::kOwn});
  }
  pattern_.clear();
  Generaliser::append_peer(pattern_, peer, host_name(what.domain));
  // Whether an ephemeral port varies is learnt.
  if (pattern_.ends_with('*')) pattern_.replace(pattern_.size() - 1, 1, std::to_string(peer.port));
  emit(FactKind::kDestination, {what.protocol, " ", pattern_});
  if (peer.port == kDnsPort) return;  // the lookup says more
  const Text host = Text(pattern_).substr(0, pattern_.rfind(':'));
  emit(FactKind::kAccess, {actor().name, wording::kConnecting, host});
  count(Count::kConnections);
  count_once(Count::kDestinations, pattern_);
}

}  // namespace saker::baseline
