#pragma once

#include <array>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/policy.h"

namespace saker {

// For each key that takes paths, one clause that covers a path.
class PathMatches {
 public:
  const Clause* operator[](PolicyKey key) const { return clauses_[static_cast<size_t>(key)]; }
  void add(const Clause& clause);
  void add(const PathMatches& more);

  // A plain clause that forbids something at or below the path.
  const Clause* guard_below = nullptr;

 private:
  std::array<const Clause*, static_cast<size_t>(PolicyKey::kNetworkAllow) + 1> clauses_{};
};

// A tree of the components of path clauses, which must outlive it.
class PathIndex {
 public:
  void add(const Clause& clause, std::string_view prefix, std::span<const std::string> pattern);
  PathMatches find(std::string_view path) const;

 private:
  struct Node {
    PathMatches matches;  // of the clauses that end here
    std::unordered_map<std::string_view, Node*> literals;
    std::unordered_map<std::string_view, Node*> wildcards;
    Node* any_depth = nullptr;  // `**`
  };
  class Walk;

  Node* child(Node*& slot) { return slot != nullptr ? slot : slot = &nodes_.emplace_back(); }

  std::deque<Node> nodes_{1};  // the root comes first
};

}  // namespace saker
