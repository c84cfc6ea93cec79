#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "report/text/page.h"

// The words that several parts of the text report share. None escapes its text: Page does.
namespace saker::text {

void add_part(std::string& list, std::string_view part, std::string_view separator = ", ");

// Relative to the workspace, or from `~`.
std::string short_path(const SessionReport& session, std::string_view path);
std::string peer_name(const Peer& peer);                  // "example.com:443"
std::string times_text(uint64_t count);                   // "x3"; empty for one
std::string steps_text(std::span<const Origin> origins);  // "step 3", "steps 3, 4", "steps 3 ... 9"
std::string source_text(const Sightings& seen);           // "cat, step 3"
std::string result_text(const FindingGroup& group);       // "[killed]"; empty for a plain alert
std::string findings_summary(const SessionReport& session);  // "1 Critical, 3 Warning"
std::string clock_text(int64_t time_ns);                     // 14:30:05, local
std::string date_text(int64_t time_ns);                      // 2026-01-02 14:30:05, local
std::string span_text(int64_t from_ns, int64_t to_ns);
std::string shell_line(std::span<const std::string> words);

std::optional<Ink> ink_of(Risk risk);
Ink ink_of(const FindingGroup& group);

// The commonest first.
using Counts = std::map<std::string, uint64_t, std::less<>>;
std::vector<std::pair<std::string, uint64_t>> commonest(const Counts& counts, size_t limit);

// The riskiest first, and within one risk each `kind` by turns, so that a flood of one kind does
// not push the others down.
template <typename Row>
void rank_fairly(std::vector<Row>& rows) {
  std::map<std::pair<Risk, std::string_view>, size_t> turns;
  for (Row& row : rows) row.turn = turns[{row.risk, row.kind}]++;
  std::ranges::stable_sort(rows, [](const Row& a, const Row& b) {
    return a.risk != b.risk ? a.risk > b.risk : a.turn < b.turn;
  });
}

// One line of a listing.
struct ListRow {
  Risk risk = Risk::kRoutine;
  std::string_view kind;
  std::string label;
  std::string subject;
  std::string note;
  std::string source;
  uint64_t entries = 1;  // that it stands for
  size_t turn = 0;
};

// Prints the riskiest rows, and says how much that left out.
void print_rows(Page& page, std::vector<ListRow> rows, size_t usual_rows, uint64_t unlisted_events);

}  // namespace saker::text
