#pragma once

#include <span>
#include <string>
#include <vector>

#include "enforce/backend.h"
#include "policy/evaluator.h"

namespace saker {

// The best that several mechanisms together do for each clause of a policy, and for each part of a
// clause that is held less well than the whole.
class CoverageTable {
 public:
  CoverageTable() = default;
  // `claims` has each back end's coverage. What none of them holds is left to the judge.
  CoverageTable(const Policy& policy, std::span<const std::vector<Coverage>> claims);

  const std::vector<Coverage>& rows() const { return rows_; }

  // The weakest with which any part of the clause that can be seen is held.
  Strength strength_of(const Violation& violation) const;

  // One line for each kind of row below `wanted`, however many entries share it.
  std::vector<std::string> weaker_than(Strength wanted) const;

 private:
  std::vector<Coverage> rows_;
};

// "files.deny ${HOME}/.ssh", or "files.read (all that is not listed)".
std::string clause_text(const Coverage& row);

// The row as a session's header keeps it.
std::string coverage_line(const Coverage& row);

}  // namespace saker
