// The part of SessionDigest that lists what the workload did.

#include <absl/hash/hash.h>

#include "event/arena_text.h"
#include "event/loopback.h"
#include "event/ports.h"
#include "report/digest/session_digest.h"
#include "report/path_kinds.h"

namespace saker::digest {
namespace {

constexpr size_t kMaxRefusedExecs = 64;

uint64_t read_key(std::string_view path, Outcome outcome) { return absl::HashOf(path, outcome); }

// An address that no lookup led to is the less usual way out.
Risk risk_of_peer(const Classified& what) {
  if (!what.noise.empty()) return Risk::kNoise;
  if (what.outcome == Outcome::kRefused) return Risk::kNotable;
  if (what.deed == Deed::kLookedUp) return Risk::kRoutine;
  if (what.protocol == "unix") {
    const bool is_outward = what.deed == Deed::kConnected && what.outcome == Outcome::kDone;
    return is_outward ? Risk::kNotable : Risk::kRoutine;
  }
  if (is_loopback(what.endpoint.address) || !what.domain.empty()) return Risk::kRoutine;
  const bool is_resolver = what.deed == Deed::kConnected && what.endpoint.port == kDnsPort;
  return is_resolver ? Risk::kRoutine : Risk::kNotable;
}

}  // namespace

template <typename Item, typename Make>
void SessionDigest::count(Tally<Item>& tally, uint64_t key, const Act& act, const Shelf& shelf,
                          Risk risk, const Make& make) {
  raise(act.origin, risk);
  Item* item = tally.find(key);
  if (item == nullptr) {
    const size_t bytes = kEntryBytes<Item> + act.what.path.size() + act.what.domain.size();
    item = tally.add(key, share_.take(shelf, bytes, risk));
    if (item == nullptr) {
      if (shelf.list != "reads") count_unlisted(act.origin);
      return;
    }
    *item = make();
    item->risk = risk;
  }
  share_.note(item->seen, act.observation, act.origin, risk);
}

void SessionDigest::count_unlisted(Origin origin) {
  if (Step* const step = steps_.find(origin.step)) ++step->unlisted_deeds;
}

void SessionDigest::note_deed(const Act& act) {
  const Classified& what = act.what;
  const bool is_done = what.outcome == Outcome::kDone;
  if (what.deed == Deed::kNothing) return;
  if (uses_network(what.deed)) {
    note_peer(act);
  } else if (what.deed == Deed::kRead && (is_done || !what.sensitive.empty())) {
    note_read(act);
  } else if (what.deed == Deed::kPrivileged || what.outcome == Outcome::kRefused) {
    note_call(act);
  } else if (is_done && what.deed == Deed::kRan) {
    excuse_path_search(act);
    note_code(act);
  } else if (is_done) {
    const bool was_read =
        what.deed == Deed::kRenamed && reads_.find(read_key(what.path, Outcome::kDone)) != nullptr;
    if (what.sensitive != kGitSettings) raise(act.origin, risk_of_change(what));
    if (!files_.apply(act, was_read)) count_unlisted(act.origin);
  }
}

void SessionDigest::note_read(const Act& act) {
  const Classified& what = act.what;
  const auto make = [&] {
    return FileRead{std::string(what.path), what.outcome, what.place, what.sensitive, what.noise};
  };
  const uint64_t key = read_key(what.path, what.outcome);
  if (what.sensitive.empty()) {
    const Risk risk = what.noise.empty() ? Risk::kRoutine : Risk::kNoise;
    const size_t tier = what.noise.empty() ? 1 + static_cast<size_t>(what.place) : 0;
    const size_t limit = (tier == 0 || what.place == Place::kWorkspace ? 4 : 1) * kMebibyte;
    count(reads_, key, act, {"reads", "", tier, limit}, risk, make);
    return;
  }
  // A workload can look for any number of absent secrets, or make decoys and read them.
  const FileChange* const own = files_.find(what.path);
  const bool is_own = own != nullptr && own->change == Change::kCreated && !own->is_link;
  Risk risk = is_own ? Risk::kNotable : Risk::kHigh;
  if (what.outcome > Outcome::kRefused) risk = Risk::kRoutine;
  const size_t tier = risk == Risk::kHigh ? 1 + static_cast<size_t>(what.place) : 0;
  count(sensitive_reads_, key, act, {"secrets", what.sensitive, tier, 64 * kKibibyte}, risk, make);
}

void SessionDigest::note_peer(const Act& act) {
  const Classified& what = act.what;
  const uint16_t port = what.deed == Deed::kAccepted ? 0 : what.endpoint.port;
  const uint64_t key = absl::HashOf(what.deed, what.outcome, what.protocol, what.domain, what.path,
                                    what.endpoint.address, port);
  const Risk risk = risk_of_peer(what);
  const size_t tier = static_cast<size_t>(risk) * 2 + (what.outcome == Outcome::kDone ? 1 : 0);
  const bool has_address = what.deed != Deed::kLookedUp && what.protocol != "unix";
  const Shelf shelf{name_of(what.deed), what.protocol, tier,
                    (what.deed == Deed::kConnected ? 256 : 96) * kKibibyte};
  count(network_, key, act, shelf, risk, [&] {
    return Peer{what.deed,
                what.outcome,
                what.protocol,
                std::string(what.domain),
                has_address ? what.endpoint.address.to_string() : std::string(what.path),
                port};
  });
}

void SessionDigest::note_code(const Act& act) {
  const Process* const process = act.observation.process;
  if (process == nullptr || !process->image || !process->image->code_written) return;
  const Image& image = *process->image;
  const Classified& what = act.what;
  // Building and testing a project runs what was written in it.
  Risk risk = what.place == Place::kWorkspace ? Risk::kRoutine : Risk::kNotable;
  if (image.file.is_memfd) risk = Risk::kHigh;
  const Shelf shelf{"code", "", static_cast<size_t>(risk), 512 * kKibibyte};
  count(code_, absl::HashOf(what.path), act, shelf, risk, [&] {
    WrittenCode code{std::string(what.path), command_text(image)};
    if (const FileChange* const file = files_.find(what.path)) {
      code.written_in_step = file->seen.origins.front().step;
    }
    return code;
  });
}

void SessionDigest::note_call(const Act& act) {
  const Classified& what = act.what;
  const std::string_view call = describe(act.observation.event->type).name;
  const bool is_mild = what.deed == Deed::kRead || what.deed == Deed::kRan || !what.noise.empty();
  Risk risk = is_mild ? Risk::kRoutine : Risk::kNotable;
  if (!what.sensitive.empty()) risk = Risk::kHigh;
  const bool is_privileged = what.deed == Deed::kPrivileged;
  const Shelf shelf{"calls", is_privileged ? call : "", static_cast<size_t>(risk),
                    (is_privileged ? 16 : 512) * kKibibyte};
  const uint64_t key = absl::HashOf(call, what.path, what.outcome);
  count(calls_, key, act, shelf, risk,
        [&] { return NotableCall{call, std::string(what.path), what.outcome}; });
  if (what.deed != Deed::kRan) return;
  if (refused_execs_.size() >= kMaxRefusedExecs) refused_execs_.erase(refused_execs_.begin());
  refused_execs_.push_back({act.observation.event->pid, key});
}

// execvp tries each directory of PATH, including those that the user may not enter.
void SessionDigest::excuse_path_search(const Act& act) {
  const Event& event = *act.observation.event;
  std::erase_if(refused_execs_, [&](const RefusedExec& refused) {
    if (refused.pid != event.pid) return false;
    NotableCall* const call = calls_.find(refused.key);
    if (call != nullptr && filename_of(call->target) == filename_of(event.texts[0].text)) {
      call->risk = Risk::kNoise;
    }
    return true;
  });
}

}  // namespace saker::digest
