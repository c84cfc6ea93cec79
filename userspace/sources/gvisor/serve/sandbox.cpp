#include "sources/gvisor/serve/sandbox.h"

#include <algorithm>
#include <csignal>

#include "sys/clock.h"

namespace saker::gvisor {
namespace {

constexpr int kPacketsPerTurn = 128;
constexpr size_t kBytesPerTurn = size_t{256} << 10;
// A Sentry that ends closes its connection before it is seen to be gone.
constexpr int64_t kSilencePatienceNs = 3'000'000'000;

}  // namespace

Sandbox::Sandbox(Commons& commons, const SandboxName& name, uint64_t token)
    : commons_(commons),
      token_(token),
      runsc_(commons.runsc, name),
      inbox_(commons),
      orders_(commons.errands, runsc_) {}

void Sandbox::connect(UniqueFd connection, const Caller& caller) {
  commons_.watch(connection.get(), token_);
  inbox_.connect(std::move(connection));
  needs_survey_ = caller.is_attaching;
  wake();
}

Translator& Sandbox::translator_of(Container& container, SandboxHost& host) const {
  container.translator.set_sink(host);
  container.translator.set_now(read_clock_ns(CLOCK_REALTIME));
  return container.translator;
}

void Sandbox::take_turn(SandboxHost& host) {
  if (needs_survey_ && !is_asking_ && !has_ended_) start_survey();
  is_awake_ = !has_ended_;
  size_t bytes = 0;
  for (int count = 0; is_awake_ && count < kPacketsPerTurn && bytes < kBytesPerTurn; ++count) {
    if (is_asking_) {
      is_awake_ = inbox_.take_in();
    } else if (const std::optional<std::string_view> packet = inbox_.take()) {
      bytes += packet->size();
      if (!handle(*packet, host)) inbox_.put_back(*packet);
    } else {
      is_awake_ = false;
    }
  }
  record_loss(host);
  if (!is_awake_ && !is_asking_ && !has_ended_) look_after_silence(host);
}

// Returns false when the packet must wait for an answer.
bool Sandbox::handle(std::string_view packet, SandboxHost& host) {
  Message& message = commons_.message;
  if (!decode(packet, message)) {
    reject(host, "is malformed or too long");
    return true;
  }
  if (message.type == MessageType::kUnread ||
      unrecorded_ids_.contains(message.context.container_id)) {
    is_answered_ = false;
    return true;
  }
  const auto found = containers_.find(message.context.container_id);
  Container* const container = found == containers_.end() ? nullptr : &found->second;
  if (!std::exchange(is_answered_, false) && ask_about(message, container)) return false;
  if (container == nullptr) {
    reject(host, "names a container that runsc does not run in it");
    return true;
  }
  record_loss(host);
  translator_of(*container, host).translate(message, stranger_ ? &*stranger_ : nullptr);
  stranger_.reset();
  // The first container lasts as long as the Sentry, which could else talk its way out of a
  // session.
  const bool ends_with_sentry = sentry_ && found->first == name().id;
  if (container->translator.has_ended() && !ends_with_sentry) close(found, host);
  return true;
}

void Sandbox::reject(SandboxHost& host, std::string_view why) {
  ++commons_.counts.bad_messages;
  ++unrecorded_loss_;
  if (std::exchange(has_reported_bad_message_, true)) return;
  const std::string rule = "Bad message from a sandbox";
  const std::string text = fmt::format(
      "a message from the gVisor sandbox {} {}; later ones are only counted", name().id, why);
  if (containers_.empty()) host.complain(rule, text);
  for (const auto& [id, container] : containers_) {
    host.report(container.session, rule, Priority::kWarning, Action::kAlert, text);
  }
}

// Nothing says whose the lost messages were.
void Sandbox::record_loss(SandboxHost& host) {
  unrecorded_loss_ += inbox_.take_drops();
  if (unrecorded_loss_ == 0 || containers_.empty()) return;
  for (auto& [id, container] : containers_) {
    translator_of(container, host).add_loss(unrecorded_loss_);
  }
  unrecorded_loss_ = 0;
}

void Sandbox::look_after_silence(SandboxHost& host) {
  if (is_connected()) return;
  if (!sentry_ || sentry_->has_exited()) {
    while (!containers_.empty()) close(containers_.begin(), host);
    has_ended_ = true;
    return;
  }
  if (silent_since_ns_ == 0) silent_since_ns_ = read_clock_ns(CLOCK_REALTIME);
  if (read_clock_ns(CLOCK_REALTIME) - silent_since_ns_ < kSilencePatienceNs ||
      commons_.is_stopping || std::exchange(has_reported_silence_, true)) {
    return;
  }
  for (const auto& [id, container] : containers_) {
    host.report(container.session, "Sandbox stopped reporting", Priority::kError, Action::kAlert,
                fmt::format("the gVisor sandbox {} closed its connection, and still runs", id));
  }
}

void Sandbox::close(Containers::iterator container, SandboxHost& host) {
  const SessionKey session = container->second.session;
  const int status = translator_of(container->second, host).finish();
  ended_names_.insert(container->second.lasting_name);
  containers_.erase(container);
  orders_.cancel(session);
  host.close(session, status);
}

bool Sandbox::has_session(SessionKey session) const {
  return std::ranges::any_of(containers_,
                             [&](const auto& entry) { return entry.second.session == session; });
}

Result<> Sandbox::order(SessionKey session, Order::Kind kind, uint32_t pid) {
  // Once the Sentry is gone, its id can be another's.
  if (sentry_ ? sentry_->has_exited() : !is_connected()) return {};
  for (const auto& [id, container] : containers_) {
    if (container.session != session) continue;
    // The sandbox ends with its first container anyway, and this way it has no say.
    const bool ends_sandbox = kind == Order::Kind::kKillContainer && id == name().id;
    if (ends_sandbox && sentry_ && sentry_->send(SIGKILL)) return {};
    return orders_.give({kind, session, id, pid});
  }
  return {};
}

}  // namespace saker::gvisor
