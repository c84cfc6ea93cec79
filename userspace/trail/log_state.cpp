#include "trail/log_state.h"

#include <algorithm>

#include "sys/clock.h"

namespace saker {

void LogState::add(const BlockHeader& header, const Sha256Digest& leaf_hash,
                   uint64_t stored_bytes) {
  if (header.segment_start) {
    segments.push_back({header.index, totals.bytes, header.segment_start->time_ns});
    start_hash = leaf_hash;
    signer_since = header.segment_start->signer_since;
  }
  tree.append(leaf_hash);
  totals.bytes += stored_bytes;
  totals.sessions = std::max(totals.sessions, header.session);
  if (const std::optional<RecordsSummary>& records = header.records) {
    if (totals.events + totals.findings == 0) totals.earliest_time_ns = records->earliest_time_ns;
    totals.earliest_time_ns = std::min(totals.earliest_time_ns, records->earliest_time_ns);
    totals.latest_time_ns = std::max(totals.latest_time_ns, records->latest_time_ns);
    totals.events += records->events;
    totals.findings += records->findings;
  }
  if (header.pruning) pruning = header.pruning;
  if (header.seal) {
    session_trees.erase(header.session);
    last_blocks.erase(header.session);
  } else if (header.session != 0) {
    session_trees[header.session].append(leaf_hash);
    last_blocks[header.session] = header.index;
  }
}

int64_t wall_clock_ns() { return read_clock_ns(CLOCK_REALTIME); }

}  // namespace saker
