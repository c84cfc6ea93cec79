#include "baseline/generate/need_finder.h"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "baseline/generate/seccomp_profile.h"
#include "event/arena_text.h"
#include "event/file_call.h"
#include "event/ports.h"
#include "policy/endpoint_index.h"
#include "policy/judging/offence.h"
#include "policy/judging/path_call.h"

namespace saker::baseline::generate {
namespace {

using Text = std::string_view;

constexpr Text kUnix = "unix:";

// What this forbids is what a policy must list, so the judge's exceptions need no second statement.
const Evaluator& closed_network() {
  static const Policy kPolicy{.network_allow = std::vector<NetworkClause>(),
                              .network_listen = std::vector<NetworkClause>()};
  static const Evaluator kEvaluator(kPolicy);
  return kEvaluator;
}

std::string host_of(const IpAddress& address) {
  return address.is_v4() ? address.to_string() : '[' + address.to_string() + ']';
}

// An answer can name anything, and in an entry `*`, `unix` or `10.0.0.0/8` would mean more.
bool is_host_name(Text name) {
  constexpr Text kLetters = "abcdefghijklmnopqrstuvwxyz0123456789-_.";
  return name.find_first_not_of(kLetters) == Text::npos &&
         name.find_first_not_of("0123456789.") != Text::npos && name != "localhost" &&
         name != "unix" && !name.ends_with('.');
}

// The outcome of a connect that does not block is not recorded.
bool may_have_worked(const Event& event) {
  return !event.has_result || event.result >= 0 || event.result == -EINPROGRESS;
}

}  // namespace

void NeedFinder::on_observation(const Observation& observation) {
  const Event& event = *observation.event;
  log_.set_user(observation.process != nullptr ? Text(observation.process->main_thread.name) : "");
  note_session(observation);
  note_call(event);
  files_.on_observation(observation);
  if (event.fd.kind != FdKind::kSocket && event.type != EventType::kDns) return;
  note_network(observation);
  own_sockets_.learn_from(event);
}

void NeedFinder::note_session(const Observation& observation) {
  const Event& event = *observation.event;
  SessionNeeds& needs = log_.needs;
  needs.duration_ns = observation.steady_ns - observation.session_start_ns;
  if (is_fork(event.type) && event.process != nullptr) ++processes_;
  if (event.type == EventType::kProcExit && processes_ > 0) --processes_;
  needs.peak_processes = std::max(needs.peak_processes, processes_);
  if (event.type != EventType::kSessionStart) return;
  const SessionHeader& header = observation.session->header();
  needs.architecture = header.architecture;
  if (header.recorded_types.empty()) return;
  needs.unrecorded_calls.set();
  for (const EventType type : header.recorded_types) {
    if (is_syscall(type)) needs.unrecorded_calls.reset(index_of(type));
  }
}

void NeedFinder::note_call(const Event& event) {
  static const EventType kUringSetup = find_event_type("io_uring_setup").value();
  for (const SyscallCount& calls : event.counts) {
    if (calls.count > 0 && is_syscall(calls.type))
      log_.needs.counted_calls.set(index_of(calls.type));
  }
  log_.needs.has_32_bit_calls |= event.is_32_bit;
  if (!is_syscall(event.type) || (event.has_result && event.result < 0)) return;
  if (const Text family = dangerous_family_of(event.type); !family.empty()) {
    log_.note(Use::kCall, family);
  } else if (event.type == kUringSetup) {
    log_.note(Use::kUnsettled, "io_uring, which would bypass seccomp; runtimes do without it");
  } else if ((event.type == EventType::kClone || event.type == EventType::kClone3) &&
             (event.args[0] & kNamespaceFlags) != 0) {
    log_.note(Use::kCall, kNamespaceClone);
  }
}

void NeedFinder::note_network(const Observation& observation) {
  const Event& event = *observation.event;
  if (event.type == EventType::kDns) {
    const Text name = event.texts[0].text;
    if (event.args[1] == 0) return;
    if (event.args[2] == 0 && is_host_name(name)) {
      log_.note(Use::kLookup, name);
    } else {
      log_.note(Use::kFailedLookup, log_.is_crowded() ? "" : name);
    }
    return;
  }
  const auto offence = judging::find_network_offence(observation, closed_network(), own_sockets_);
  if (!offence || offence->fate == judging::Fate::kRefused) return;
  const Socket& socket = event.fd.socket;
  if (!may_have_worked(event)) {
    log_.note(Use::kUnsettled, "connections that failed");
  } else if (offence->violation.is_unix_socket) {
    const Text name = offence->target.substr(kUnix.size());
    const std::string place = name.starts_with('@') ? std::string(name) : files_.name_of(name);
    if (!place.empty()) log_.note(Use::kSocket, place);
  } else if (offence->violation.key == PolicyKey::kNetworkListen) {
    log_.note(Use::kListener, host_of(socket.local.address), socket.local.port);
  } else {
    const Endpoint peer = judging::peer_of(socket);
    // With a name in the policy, Saker answers in the resolver's place. gVisor shows no names.
    if (peer.port == kDnsPort && observation.session->header().isolation != Isolation::kGvisor)
      return;
    const std::span<const std::string> domains = observation.session->domains_of(peer.address);
    const bool has_name = !domains.empty() && is_host_name(domains.front());
    if (has_name) log_.note(Use::kPeer, domains.front(), peer.port);
    if (!has_name || !is_public(peer.address))
      log_.note(Use::kPeer, host_of(peer.address), peer.port);
  }
}

}  // namespace saker::baseline::generate
