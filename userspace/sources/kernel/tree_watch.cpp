#include "sources/kernel/tree_watch.h"

#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>

#include "event/time_text.h"
#include "sources/kernel/adoption.h"
#include "sys/path_prefix.h"
#include "sys/spawn.h"

namespace saker {
namespace {

constexpr int64_t kThreadMarkingIntervalNs = kNanosPerSecond / 10;
// A member of an empty cgroup that has not left it is one whose exit the probes missed.
constexpr int64_t kGhostPatienceNs = 10 * kNanosPerSecond;

bool is_container(const SessionSite& site) {
  return site.kind == SiteKind::kContainer || site.is_announced;
}

// Whether a process stays in its session when it moves to a cgroup of `to`, or of no site.
bool stays(const SessionSite& from, const std::optional<SessionSite>& to, bool by_runtime) {
  if (from.kind == SiteKind::kHost) return false;
  if (!to || to->cgroup_id == from.cgroup_id) return true;
  if (is_within(to->directory, from.directory)) return false;
  return is_container(from) || !(by_runtime || to->kind == SiteKind::kContainer);
}

// A runtime in a container that shares the host's cgroup namespace puts its own beside it.
std::string nested_id_of(const SessionSite& site, const SessionSite& owner) {
  const bool is_beside = site.kind == SiteKind::kContainer && site.cgroup_id != owner.cgroup_id;
  return is_beside && site.nested_id.empty() ? site.name : site.nested_id;
}

bool lineage_has(const RawRecord& record, uint64_t cgroup_id) {
  const std::string_view ids = record.bytes(SECTION_LINEAGE);
  for (size_t at = 0; at + sizeof(cgroup_id) <= ids.size(); at += sizeof(cgroup_id)) {
    if (std::memcmp(&ids[at], &cgroup_id, sizeof(cgroup_id)) == 0) return true;
  }
  return false;
}

bool is_empty_or_gone(const SessionSite& site) {
  struct stat directory{};
  if (stat(site.directory.c_str(), &directory) != 0) return errno == ENOENT;
  if (directory.st_ino != site.cgroup_id) return true;
  // The root has no such file, and is never empty.
  if (access((site.directory + "/cgroup.events").c_str(), F_OK) != 0) return false;
  const Result<Cgroup> cgroup = Cgroup::open(site.directory);
  return cgroup && cgroup->is_empty();
}

std::string without_final_slash(std::string path) {
  while (path.ends_with('/')) path.pop_back();
  return path;
}

// Below the top of its mount, which in a cgroup namespace may itself be below the root.
int levels_above(const std::string& directory) {
  int levels = 0;
  for (std::string above = directory + "/..";
       levels <= MAX_TREE_LEVEL && access((above + "/cgroup.controllers").c_str(), F_OK) == 0;
       above += "/..") {
    ++levels;
  }
  return levels;
}

}  // namespace

TreeWatch::TreeWatch(Probes& probes, EventStream& stream, SessionLedger& ledger)
    : probes_(probes), stream_(stream), ledger_(ledger), table_(probes) {}

Result<> TreeWatch::add_tree(const Cgroup& cgroup, SiteDirectory& sites) {
  const std::string directory = without_final_slash(cgroup.path());
  for (const Tree& tree : trees_) {
    if (!is_within(directory, tree.directory) && !is_within(tree.directory, directory)) continue;
    return fail("the cgroups {} and {} overlap; watch only the outer one", tree.directory,
                directory);
  }
  if (levels_above(directory) > MAX_TREE_LEVEL) {
    return fail("the cgroup {} is more than {} levels below the root; watch one above it",
                directory, int{MAX_TREE_LEVEL});
  }
  directory_ = &sites;
  // The probes learn which process is ours before there is a tree that it could be in.
  if (trees_.empty()) SAKER_TRY(probes_.visit_tasks());
  const auto number = static_cast<uint32_t>(trees_.size() + 1);
  SAKER_LET(scope, probes_.add_tree(cgroup.fd(), number));
  trees_.push_back({directory, std::move(scope)});
  return adopt(number);
}

Result<> TreeWatch::adopt_all() {
  for (uint32_t number = 1; number <= trees_.size(); ++number) SAKER_TRY(adopt(number));
  return {};
}

Result<> TreeWatch::adopt(uint32_t tree) {
  return adopt_running(probes_, tree, [this](RawRecord& record, std::string_view bytes) {
    const PlaceKey place{record.header.session};
    record.header.session = static_cast<uint32_t>(judge(place, true));
    record.nested_id = nested_id(place);
    stream_.add_record(record, bytes);
  });
}

Result<SessionKey> TreeWatch::session_at(const std::string& cgroup_directory) {
  const std::string directory = without_final_slash(cgroup_directory);
  const auto tree = std::ranges::find_if(
      trees_, [&](const Tree& each) { return is_within(directory, each.directory); });
  if (tree == trees_.end()) return fail("{} is in no watched tree", directory);
  SessionSite site = directory_->site_of(directory);
  struct stat found{};
  if (stat(site.directory.c_str(), &found) != 0) {
    const int code = errno;
    return fail_system(code, "cannot examine the cgroup " + site.directory);
  }
  site.cgroup_id = found.st_ino;
  SAKER_LET(session, find_or_open(site, *tree, false));
  if (ledger_.places_of(session).empty()) lingering_.insert(session);
  return session;
}

std::optional<SessionSite> TreeWatch::site_of(const place_claim& claim) {
  if (claim.tree == 0 || claim.tree > trees_.size()) return {};
  const Tree& tree = trees_[claim.tree - 1];
  const std::string_view below(claim.path, std::min<size_t>(claim.path_bytes, sizeof(claim.path)));
  SessionSite site = directory_->site_of(tree.directory + std::string(below));
  const size_t own_bytes = std::max(site.directory.size(), tree.directory.size());
  const auto levels = std::ranges::count(below.substr(0, own_bytes - tree.directory.size()), '/');
  site.cgroup_id = levels == 0 ? tree.scope.cgroup_id : claim.ids[levels - 1];
  site.first_pid = claim.first_pid;
  return site;
}

Result<SessionKey> TreeWatch::find_or_open(const SessionSite& site, const Tree& tree,
                                           bool is_adopted) {
  if (const auto open = by_cgroup_.find(site.cgroup_id); open != by_cgroup_.end()) {
    return open->second;
  }
  SAKER_LET(session, ledger_.next_key());
  SiteDirectory::Opening opening = directory_->open(session, site, is_adopted);
  by_cgroup_[site.cgroup_id] = session;
  sites_[session] = {.site = site};
  ledger_.begin(session, std::move(opening.header), {opening.events_so_far, &site},
                tree.scope.blind_spots);
  return session;
}

SessionKey TreeWatch::choose_session(const place_claim& claim,
                                     const std::optional<SessionSite>& site, bool is_adopted) {
  const SessionKey origin = ledger_.session_of(PlaceKey{claim.key.origin});
  SessionSite* const from = origin != SessionKey{} ? &sites_.at(origin).site : nullptr;
  // Its runtime may have been heard only after the session opened.
  if (from != nullptr && from->kind == SiteKind::kOther && !from->is_announced) {
    const SessionSite now = directory_->site_of(from->directory);
    from->is_announced = now.is_announced && now.directory == from->directory;
  }
  if (from != nullptr && stays(*from, site, claim.key.by_runtime != 0)) return origin;
  if (!site) return {};
  if (const auto session = find_or_open(*site, trees_[claim.tree - 1], is_adopted)) return *session;
  if (!std::exchange(missed_[site->cgroup_id], true)) directory_->miss(site->directory);
  return from != nullptr && from->kind != SiteKind::kHost ? origin : SessionKey{};
}

SessionKey TreeWatch::judge(PlaceKey place, bool is_adopted) {
  if (const SessionKey known = ledger_.session_of(place); known != SessionKey{}) return known;
  // A chain of places that have no records yet is judged from its start.
  std::vector<std::pair<PlaceKey, place_claim>> chain;
  for (PlaceKey next = place; ledger_.session_of(next) == SessionKey{};) {
    const std::optional<place_claim> claim = table_.read_claim(next);
    if (!claim) break;
    chain.emplace_back(std::exchange(next, PlaceKey{claim->key.origin}), *claim);
  }
  for (; !chain.empty(); chain.pop_back()) {
    settle(chain.back().first, chain.back().second, is_adopted);
  }
  return ledger_.session_of(place);
}

void TreeWatch::settle(PlaceKey place, const place_claim& claim, bool is_adopted) {
  const std::optional<SessionSite> site = site_of(claim);
  const SessionKey session = choose_session(claim, site, is_adopted);
  if (const PlaceKey origin{claim.key.origin}; table_.drop_hold(origin)) notice(origin);
  if (session == SessionKey{}) {
    table_.recycle(place);
    return;
  }
  Site& owner = sites_.at(session);
  ledger_.assign(place, session);
  owner.seen_empty_ns.reset();
  if (owner.site.first_pid == 0) owner.site.first_pid = claim.first_pid;  // the hook opened it
  shared(ledger_.state_of(place).is_porous).store(owner.site.kind == SiteKind::kHost ? 1 : 0);
  limit_places(session);
  if (std::string id = site ? nested_id_of(*site, owner.site) : ""; !id.empty()) {
    nested_ids_[place] = std::move(id);
  }
  if (site && site->cgroup_id == owner.site.cgroup_id) {
    table_.give_packets(place);
  } else {
    owner.has_strays = true;
    stray_places_.insert(place);
    table_.take_packets(place);
  }
}

std::string_view TreeWatch::nested_id(PlaceKey place) const {
  const auto found = nested_ids_.find(place);
  return found == nested_ids_.end() ? std::string_view() : found->second;
}

void TreeWatch::limit_places(SessionKey session) {
  const std::vector<PlaceKey>& places = ledger_.places_of(session);
  const bool is_host = sites_.at(session).site.kind == SiteKind::kHost;
  const bool is_full = places.size() >= (is_host ? kMaxHostPlaces : kMaxPlaces);
  for (const PlaceKey place : places)
    shared(ledger_.state_of(place).is_full).store(is_full ? 1 : 0);
}

bool TreeWatch::follow(const RawRecord& record) {
  const wire_header& header = record.header;
  const SessionKey session{header.session};
  if (header.type == WIRE_CGROUP_MOVE) return follow_move(record, session);
  if (header.type != WIRE_PROC_EXIT) return true;
  if (Site& site = sites_.at(session); header.pid == site.site.first_pid) {
    const auto status = static_cast<int>(header.args[0]);
    site.exit_status = shell_status(status);
  }
  return true;
}

bool TreeWatch::follow_move(const RawRecord& record, SessionKey session) {
  const wire_header& header = record.header;
  stream_.advance_to(header);
  if (judge(PlaceKey{static_cast<uint32_t>(header.args[0])}) != session) {
    stream_.add_event({.type = EventType::kProcExit,
                       .session = session,
                       .pid = header.pid,
                       .tid = header.tid,
                       .args = {kMovedAway, kMovedAway}});
    return false;
  }
  Site& site = sites_.at(session);
  if (lineage_has(record, site.site.cgroup_id)) return false;
  site.has_strays = true;
  // A runtime's move is reported once: out of a container at once, and otherwise if it is still in
  // the session after its set-up.
  const auto move = static_cast<wire_move>(header.args[1]);
  if (is_container(site.site)) return move != MOVE_AFTER_SET_UP;
  return site.site.kind == SiteKind::kOther && move != MOVE_FOR_SET_UP;
}

void TreeWatch::note_empty(uint64_t cgroup_id) {
  const auto found = by_cgroup_.find(cgroup_id);
  if (found == by_cgroup_.end()) return;
  const SessionKey session = found->second;
  mark_emptied(session);
  const std::vector<PlaceKey> places = ledger_.places_of(session);
  end_if_done(session);
  for (const PlaceKey place : places) retire_if_spent(place);
}

void TreeWatch::retire_if_spent(PlaceKey place) {
  if (!table_.is_closed(place) || ledger_.unread_bytes(place) > 0) return;
  const SessionKey session = ledger_.session_of(place);
  retire(place);
  end_if_done(session);
}

void TreeWatch::mark_emptied(SessionKey session) {
  Site& site = sites_.at(session);
  by_cgroup_.erase(site.site.cgroup_id);
  site.emptied_ns = stream_.boot_ns();
}

void TreeWatch::retire(PlaceKey place) {
  const SessionKey session = ledger_.session_of(place);
  const uint64_t cgroup_id = table_.cgroup_of(place);
  ledger_.release(place);
  table_.recycle(place);
  stray_places_.erase(place);
  nested_ids_.erase(place);
  limit_places(session);
  for (const PlaceKey other : ledger_.places_of(session)) {
    const bool is_heir = table_.cgroup_of(other) == cgroup_id && !stray_places_.contains(other);
    if (is_heir && !table_.is_closed(other)) table_.give_packets(other);
  }
}

void TreeWatch::end_if_done(SessionKey session) {
  const Site& site = sites_.at(session);
  const bool has_members = !ledger_.places_of(session).empty();
  if (has_members || !site.emptied_ns) {
    if (!has_members || site.emptied_ns) lingering_.insert(session);
    return;
  }
  stream_.flush(session);
  ledger_.end(session, site.exit_status, 0);
  lingering_.erase(session);
  sites_.erase(session);
}

void TreeWatch::check_lingering(SessionKey session) {
  Site& site = sites_.at(session);
  const std::vector<PlaceKey>& places = ledger_.places_of(session);
  if (!places.empty() && (!site.emptied_ns || site.has_strays)) {
    lingering_.erase(session);
    return;
  }
  if (site.emptied_ns) {
    if (stream_.boot_ns() - *site.emptied_ns < kGhostPatienceNs) return;
    while (!places.empty()) retire(places.back());
  } else if (!site.seen_empty_ns) {
    if (is_empty_or_gone(site.site)) site.seen_empty_ns = sample_clocks().boot_ns;
  } else if (stream_.boot_ns() >= *site.seen_empty_ns) {
    site.seen_empty_ns.reset();
    if (is_empty_or_gone(site.site)) mark_emptied(session);
  }
  end_if_done(session);
}

void TreeWatch::notice(PlaceKey place) {
  if (place == PlaceKey{}) return;
  const bool is_closed = table_.is_closed(place);
  if (is_closed || ledger_.session_of(place) == SessionKey{}) {
    notices_.push_back({place, is_closed, sample_clocks().boot_ns});
  }
}

void TreeWatch::act_on_notices() {
  while (!notices_.empty() && notices_.front().boot_ns <= stream_.boot_ns()) {
    const Notice next = notices_.front();
    const SessionKey session = judge(next.place);
    const bool is_done = session != SessionKey{} && next.was_closed;
    // A record that is still being written hides those after it.
    if (is_done && ledger_.unread_bytes(next.place) > 0 &&
        stream_.boot_ns() - next.boot_ns < kNanosPerSecond) {
      return;
    }
    notices_.pop_front();
    if (!is_done) continue;
    retire(next.place);
    end_if_done(session);
  }
}

void TreeWatch::tend(std::span<const uint32_t> changed_slots) {
  for (const uint32_t slot : changed_slots) notice(table_.key_in(slot));
  act_on_notices();
  tree_state& news = probes_.tree_news();
  if (shared(news.unplaced).exchange(0) > 0) directory_->miss("");

  const int64_t now_ns = stream_.boot_ns();
  if (now_ns - threads_marked_ns_ >= kThreadMarkingIntervalNs &&
      shared(news.has_unmarked_threads).exchange(0) != 0) {
    threads_marked_ns_ = now_ns;
    if (!probes_.visit_tasks()) shared(news.has_unmarked_threads).store(1);
  }
  if (now_ns - lingering_checked_ns_ < kNanosPerSecond) return;
  lingering_checked_ns_ = now_ns;
  for (const SessionKey session : std::vector(lingering_.begin(), lingering_.end())) {
    check_lingering(session);
  }
}

}  // namespace saker
