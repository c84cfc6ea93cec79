#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "event/finding.h"
#include "sys/text_style.h"

namespace saker {

struct PrintOptions {
  TextStyle style;                // TextStyle::of(fd) suits a descriptor
  std::string prefix;             // starts each finding, to tell it from a workload's output
  uint64_t shown_per_rule = 10;   // in each session; the rest are counted. 0 shows them all
  bool actions_were_due = false;  // a `would_action` was tried and missed, rather than held back
};

Ink ink_of(Priority priority);

// Words findings for people: two lines each on a terminal, one elsewhere, with the workload's text
// escaped. Its memory grows with the number of rules and sessions, never with that of findings.
// A policy's findings are folded by their message instead: each distinct one is shown once.
class FindingPrinter {
 public:
  using Write = std::function<void(std::string_view)>;  // receives whole lines

  FindingPrinter(PrintOptions options, Write write);

  void print(const Finding& finding);

  // Gives the count of each rule that fired more often than was shown, and starts afresh.
  void finish();

 private:
  // The action is part of the key, so that a run of alerts cannot hide a kill.
  using Key = std::tuple<std::string, std::string, Action>;

  struct Counts {
    uint64_t all = 0;
    uint64_t hidden = 0;
    std::set<size_t> shown_messages;  // hashes
  };

  bool admits(const Finding& finding, Counts& counts) const;
  std::string outcome_of(const Finding& finding) const;
  void print_whole(const Finding& finding);
  void print_count(const Key& key, uint64_t count, std::string_view remark);

  PrintOptions options_;
  Write write_;
  std::map<Key, Counts, std::less<>> counts_;
};

}  // namespace saker
