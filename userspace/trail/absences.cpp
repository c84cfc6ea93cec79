#include "trail/absences.h"

#include <fmt/core.h>

#include "event/time_text.h"
#include "sys/text_style.h"

namespace saker {

std::string PrunedPart::describe() const {
  std::string text =
      fmt::format("{} with {} and {}", counted(blocks, "block"), counted(totals.events, "event"),
                  counted(totals.findings, "finding"));
  if (totals.events > 0) {
    text += fmt::format(", from {} to {}", rfc3339_text(totals.earliest_time_ns),
                        rfc3339_text(totals.latest_time_ns));
  }
  if (record.blocks_by_age > 0 && record.blocks_by_size > 0) return text + ", by age and by size";
  return text + (record.blocks_by_age > 0 ? ", by age" : ", by size");
}

void Absences::note(const BlockHeader& header, bool follows_absence) {
  const std::optional<SegmentStart>& start = header.segment_start;
  if (start && follows_absence) {
    pruned = {.blocks = header.index, .totals = start->before.value_or(BlockTotals{})};
  }
  const std::optional<Pruning>& record = start ? start->pruning : header.pruning;
  if (record && pruned) pruned->record = *record;
  if (header.seal && header.seal->is_abandoned) ++abandoned_sessions;
  if (!start || !start->crash) return;
  const uint64_t unsigned_bytes = start->crash->unsigned_bytes;
  add({.from_ns = start->previous.value_or(PreviousSegment{}).end_time_ns,
       .to_ns = start->time_ns,
       .why = unsigned_bytes == 0 ? "the writer died"
                                  : fmt::format("the writer died, and left {}",
                                                counted(unsigned_bytes, "unsigned byte"))});
}

void Absences::add(TrailGap gap) {
  ++gap_count;
  if (gaps.size() < kMaxListedGaps) gaps.push_back(std::move(gap));
}

}  // namespace saker
