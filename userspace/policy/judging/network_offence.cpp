#include <netinet/in.h>

#include <algorithm>
#include <cerrno>

#include "event/arena_text.h"
#include "event/file_call.h"
#include "event/ports.h"
#include "policy/endpoint_index.h"
#include "policy/judging/offence.h"
#include "policy/judging/path_call.h"

namespace saker::judging {
namespace {

using Found = std::optional<Offence>;

// The workload chose the name, so it must not act as a wider pattern or as a variable.
std::string_view unless_wider(std::string_view entry) {
  return entry.find_first_of("*$") == std::string_view::npos ? entry : "";
}

// These come from the peer or the route, after any hook has let the call pass.
bool went_out(const Event& event) {
  constexpr int kAfterHooks[] = {EINPROGRESS, EINTR,       ECONNREFUSED, ECONNRESET,
                                 ETIMEDOUT,   ENETUNREACH, EHOSTUNREACH};
  return !event.has_result || event.result >= 0 ||
         std::ranges::count(kAfterHooks, -event.result) != 0;
}

class NetworkCase {
 public:
  NetworkCase(const Observation& observation, const Evaluator& evaluator, OwnSockets& own)
      : seen_(observation),
        event_(*observation.event),
        socket_(event_.fd.socket),
        arena_(*observation.arena),
        evaluator_(evaluator),
        own_(own),
        is_refused_(was_refused(event_)) {}

  Found find() const {
    if (event_.type == EventType::kDns) return in_lookup();
    if (event_.type == EventType::kBind || event_.type == EventType::kListen) return in_listening();
    if (!reaches_peer(event_)) return {};
    return socket_.family == AF_UNIX ? in_unix_peer() : in_ip_peer();
  }

 private:
  Found in_lookup() const {
    const bool is_answer = event_.args[1] != 0;
    const std::string_view name = event_.texts[0].text;
    const Verdict verdict = is_answer ? Verdict() : evaluator_.look_up(name);
    if (!verdict) return {};
    return Offence{*verdict, Fate::kUnseen, "look up", name,
                   unless_wider(concat(arena_, {name, ":443"}))};
  }

  Found in_listening() const {
    const Endpoint& local = socket_.local;
    const bool is_ephemeral = local.port >= kFirstEphemeralPort;
    const bool serves =
        event_.type == EventType::kListen || (socket_.type == SOCK_DGRAM && !is_ephemeral);
    if (!socket_.has_local || local.port == 0 || !(is_refused_ || (serves && succeeded(event_))))
      return {};
    const Verdict verdict = evaluator_.listen(local);
    if (!verdict) return {};
    const std::string_view target = text_of(local);
    if (is_refused_) return Offence{*verdict, Fate::kRefused, "listen on", target, target};
    if (!is_ephemeral) {
      const Fate fate = event_.type == EventType::kListen ? Fate::kUnseen : Fate::kSeemsDone;
      return Offence{*verdict, fate, "listen on", target, target};
    }
    // On a port that the kernel chose, the call succeeds and connections are filtered.
    if (is_heard_on_loopback(local)) return {};
    return Offence{*verdict, Fate::kUnseen, "accept connections on", target,
                   text_of({local.address, 0})};
  }

  // A listener on `::` takes IPv4 too.
  bool is_heard_on_loopback(const Endpoint& local) const {
    static const IpAddress kAny4 = IpAddress::parse("0.0.0.0").value();
    static const IpAddress kLoopback4 = IpAddress::parse("127.0.0.1").value();
    static const IpAddress kLoopback6 = IpAddress::parse("::1").value();
    const bool is_any6 = local.address == IpAddress();
    if (is_any6 && !evaluator_.listen({kLoopback6, local.port})) return true;
    return (is_any6 || local.address == kAny4) && !evaluator_.listen({kLoopback4, local.port});
  }

  Found in_ip_peer() const {
    if (!socket_.has_remote || !(is_refused_ || went_out(event_))) return {};
    // getaddrinfo connects to port 0 to learn a source address, and sends nothing.
    if (event_.type == EventType::kConnect && socket_.protocol == IPPROTO_UDP &&
        socket_.remote.port == 0)
      return {};
    const Endpoint peer = peer_of(socket_);
    const std::span<const std::string> domains = seen_.session->domains_of(peer.address);
    const Verdict verdict =
        evaluator_.reach(peer, domains, !is_refused_ && own_.has_ip_peer_of(socket_));
    if (!verdict) return {};
    Offence offence{*verdict, fate(), "reach", text_of(peer), text_of(peer)};
    if (peer.port == kDnsPort) {
      offence.verb = "ask the resolver";
      offence.entry = "HOST:PORT";
    } else if (!domains.empty()) {
      const std::string_view named = with_port(domains.front(), peer.port);
      offence.target = concat(arena_, {offence.target, " (", domains.front(), ")"});
      if (is_public(peer.address) && !unless_wider(domains.front()).empty()) offence.entry = named;
    }
    return offence;
  }

  Found in_unix_peer() const {
    if (event_.has_result && event_.result < 0 && !is_refused_) return {};
    const std::string_view name = unix_peer();
    if (name.empty()) return {};
    // A socket that was renamed still answers to the name that it was bound to.
    const Verdict verdict =
        evaluator_.reach_unix(name, own_.has_unix(name) || own_.has_unix(socket_.unix_name));
    if (!verdict) return {};
    const std::string_view target = concat(arena_, {"unix:", name});
    return Offence{*verdict, fate(), "reach", target, unless_wider(target)};
  }

  std::string_view unix_peer() const {
    const std::string_view spelled = socket_.unix_name;
    if (spelled.empty() || spelled.starts_with('@')) return spelled;
    if (!event_.texts[0].resolved.empty()) return event_.texts[0].resolved;
    if (event_.type == EventType::kConnect && succeeded(event_) && !event_.fd.path.empty()) {
      return event_.fd.path;
    }
    return absolute_path(arena_, seen_.thread != nullptr ? seen_.thread->cwd : std::string_view(),
                         spelled);
  }

  Fate fate() const {
    if (!event_.has_result) return Fate::kUnseen;
    return is_refused_ ? Fate::kRefused : Fate::kSeemsDone;
  }

  std::string_view with_port(std::string_view host, uint16_t port) const {
    return concat(arena_, {host, ":", port == 0 ? "*" : decimal(arena_, port)});
  }

  std::string_view text_of(const Endpoint& endpoint) const {
    const std::string_view address = saker::text_of(arena_, endpoint.address);
    return with_port(endpoint.address.is_v4() ? address : concat(arena_, {"[", address, "]"}),
                     endpoint.port);
  }

  const Observation& seen_;
  const Event& event_;
  const Socket& socket_;
  Arena& arena_;
  const Evaluator& evaluator_;
  OwnSockets& own_;
  bool is_refused_;
};

}  // namespace

std::optional<Offence> find_network_offence(const Observation& observation,
                                            const Evaluator& evaluator, OwnSockets& own_sockets) {
  return NetworkCase(observation, evaluator, own_sockets).find();
}

}  // namespace saker::judging
