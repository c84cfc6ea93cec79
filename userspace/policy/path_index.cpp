#include "policy/path_index.h"

#include <algorithm>

#include "event/arena_text.h"
#include "policy/paths.h"

namespace saker {

void PathMatches::add(const Clause& clause) {
  const Clause*& slot = clauses_.at(static_cast<size_t>(clause.key));
  if (slot == nullptr) slot = &clause;
}

void PathMatches::add(const PathMatches& more) {
  for (const Clause* clause : more.clauses_) {
    if (clause != nullptr) add(*clause);
  }
}

// Follows every branch that a path can take at once, so that no run of `**` multiplies the work.
class PathIndex::Walk {
 public:
  PathMatches run(const Node& root, std::string_view path) {
    matches_ = {};
    reached_.clear();
    lasting_.clear();
    reach(root);
    const Node* plain = &root;
    while (!path.empty() && !(reached_.empty() && lasting_.empty())) {
      const std::string_view name = take_until(path, '/');
      if (name.empty()) continue;
      if (plain != nullptr) plain = literal_child(*plain, name);
      std::swap(current_, reached_);
      reached_.clear();
      current_.insert(current_.end(), lasting_.begin(), lasting_.end());
      for (const Node* node : current_) step(*node, name);
    }
    if (plain != nullptr) matches_.guard_below = plain->matches.guard_below;
    return matches_;
  }

 private:
  static const Node* literal_child(const Node& node, std::string_view name) {
    const auto found = node.literals.find(name);
    return found == node.literals.end() ? nullptr : found->second;
  }

  void step(const Node& node, std::string_view name) {
    if (const Node* next = literal_child(node, name)) reach(*next);
    for (const auto& [pattern, next] : node.wildcards) {
      if (fits_wildcards(name, pattern)) reach(*next);
    }
  }

  void reach(const Node& node) {
    matches_.add(node.matches);
    reached_.push_back(&node);
    for (const Node* loop = node.any_depth; loop != nullptr; loop = loop->any_depth) {
      if (std::ranges::find(lasting_, loop) != lasting_.end()) return;
      matches_.add(loop->matches);
      lasting_.push_back(loop);
    }
  }

  PathMatches matches_;
  std::vector<const Node*> current_;
  std::vector<const Node*> reached_;
  std::vector<const Node*> lasting_;  // the `**` nodes, which take every further component
};

void PathIndex::add(const Clause& clause, std::string_view prefix,
                    std::span<const std::string> pattern) {
  using enum PolicyKey;
  const bool guards = pattern.empty() && (clause.key == kFilesDeny ||
                                          clause.key == kFilesReadonly || clause.key == kExecDeny);
  Node* node = &nodes_.front();
  while (!prefix.empty()) {
    const std::string_view name = take_until(prefix, '/');
    if (!name.empty()) node = child(node->literals[name]);
    if (guards && node->matches.guard_below == nullptr) node->matches.guard_below = &clause;
  }
  for (const std::string& name : pattern) {
    auto& children =
        name.find_first_of("*?") == std::string::npos ? node->literals : node->wildcards;
    node = child(name == "**" ? node->any_depth : children[name]);
  }
  node->matches.add(clause);
}

PathMatches PathIndex::find(std::string_view path) const {
  thread_local Walk walk;
  return walk.run(nodes_.front(), path);
}

}  // namespace saker
