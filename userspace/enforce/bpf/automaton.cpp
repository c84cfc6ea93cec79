#include "enforce/bpf/automaton.h"

#include <algorithm>
#include <unordered_map>

#include "enforce/bpf/pattern_tree.h"

namespace saker {
namespace {

using Labels = PatternTree::Labels;
using Position = PatternTree::Position;

// An allow list's labels are rights, and an exclusion's are rights shifted by this.
constexpr int kWithheldShift = 8;

constexpr Labels withhold(uint32_t rights) { return rights << kWithheldShift; }

constexpr uint32_t kChange = MAY_WRITE | MAY_RENAME;
constexpr uint32_t kFileRights = MAY_READ | MAY_EXECUTE | kChange;

class Clauses {
 public:
  Clauses(const Confinement& confinement, ClauseChoice choice) {
    const Policy& policy = confinement.policy;
    for (const PathClause& clause : policy.deny) exclude(clause, kFileRights);
    for (const PathClause& clause : policy.readonly) exclude(clause, kChange);
    for (const PathClause& clause : policy.exec_deny) exclude(clause, kFileRights);
    if (choice == ClauseChoice::kExclusions) return;
    for (const std::string& path : confinement.protected_paths) exclude({.prefix = path}, kChange);
    for (const std::string& path : confinement.secret_paths) exclude({.prefix = path}, kFileRights);
    allow_only(policy.read, MAY_READ, 0);
    allow_only(policy.write, kChange, MAY_READ);
    allow_only(policy.exec_allow, MAY_EXECUTE, MAY_READ);
    if (policy.network_allow) allow_only_sockets(*policy.network_allow);
  }

  const PatternTree& tree() const { return tree_; }

  uint32_t rights_of(Labels labels) const {
    const uint32_t rights = (unlisted_rights_ | labels) & ~(labels >> kWithheldShift) & ALL_RIGHTS;
    return (rights & MAY_READ) != 0 ? rights : rights & ~uint32_t{MAY_EXECUTE};
  }

  uint32_t unresolved_rights() const {
    return rights_of(tree_.after(tree_.start(), '/').labels | withheld_anywhere_);
  }
  uint32_t pathless_rights() const {
    return MAY_READ | MAY_WRITE | (unlisted_rights_ & MAY_EXECUTE);
  }

 private:
  void exclude(const PathClause& clause, uint32_t rights) {
    tree_.add_path(
        clause.prefix, clause.pattern,
        {.covered = withhold(rights), .ancestors = withhold(MAY_RENAME), .is_traced = true});
    withheld_anywhere_ |= withhold(rights);
  }

  void allow_only(const AllowList<PathClause>& list, uint32_t rights, uint32_t implied) {
    if (!list) return;
    unlisted_rights_ &= ~rights;
    for (const PathClause& clause : *list) {
      tree_.add_path(clause.prefix, clause.pattern, {.covered = rights | implied});
    }
  }

  void allow_only_sockets(const std::vector<NetworkClause>& list) {
    unlisted_rights_ &= ~uint32_t{MAY_CONNECT};
    for (const NetworkClause& clause : list) {
      if (clause.kind != NetworkClause::Kind::kUnix) continue;
      if (clause.unix_name.starts_with('@')) {
        tree_.add_exact(clause.unix_name, MAY_CONNECT);
      } else {
        tree_.add_path(clause.unix_name, {}, {.covered = MAY_CONNECT});
      }
    }
  }

  PatternTree tree_;
  uint32_t unlisted_rights_ = ALL_RIGHTS;
  Labels withheld_anywhere_ = 0;
};

struct PositionHash {
  size_t operator()(const Position& position) const {
    constexpr size_t kMultiplier = 0x9E3779B97F4A7C15;
    size_t hash = position.labels;
    for (const PatternTree::NodeId node : position.nodes) hash = (hash * kMultiplier) + node;
    return hash;
  }
};

// Numbers positions in the order in which they are first seen.
class Numbering {
 public:
  uint32_t number_of(Position position) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(position), positions_.size());
    if (is_new) {
      positions_.push_back(&entry->first);
      total_nodes_ += entry->first.nodes.size();
    }
    return entry->second;
  }

  const Position& operator[](size_t number) const { return *positions_[number]; }
  size_t size() const { return positions_.size(); }
  size_t total_nodes() const { return total_nodes_; }

 private:
  std::unordered_map<Position, uint32_t, PositionHash> numbers_;
  std::vector<const Position*> positions_;
  size_t total_nodes_ = 0;
};

class PairNumbering {
 public:
  using Pair = std::pair<uint32_t, uint32_t>;

  uint32_t number_of(uint32_t first, uint32_t second) {
    // Most cells of a row lead to one state.
    if (last_ < size() && pairs_[last_] == Pair(first, second)) return last_;
    const auto [entry, is_new] = numbers_.try_emplace(uint64_t{first} << 32 | second, size());
    if (is_new) pairs_.emplace_back(first, second);
    last_ = entry->second;
    return last_;
  }

  Pair operator[](size_t number) const { return pairs_[number]; }
  uint32_t size() const { return static_cast<uint32_t>(pairs_.size()); }

 private:
  std::unordered_map<uint64_t, uint32_t> numbers_;
  std::vector<Pair> pairs_;
  uint32_t last_ = 0;
};

// Returns the width of a row. The bytes that no clause spells share the first column.
uint32_t assign_columns(const PatternTree& tree, path_rules& rules) {
  std::ranges::fill(rules.column_of_byte, FIRST_BYTE_COLUMN);
  uint16_t width = FIRST_BYTE_COLUMN + 1;
  for (const uint8_t byte : tree.alphabet()) rules.column_of_byte[byte] = width++;
  return width;
}

}  // namespace

Result<Automaton> Automaton::compile(const Confinement& confinement, ClauseChoice choice) {
  const Clauses clauses(confinement, choice);
  const PatternTree& tree = clauses.tree();
  Automaton automaton{.rules = {.unresolved_rights = clauses.unresolved_rights(),
                                .pathless_rights = clauses.pathless_rights()}};
  const uint32_t width = assign_columns(tree, automaton.rules);
  Numbering states;
  Numbering pattern_sets;
  states.number_of(tree.start());
  for (size_t state = 0; state < states.size(); ++state) {
    if (states.size() * width > kMaxCells || states.total_nodes() > kMaxNodesInStates) {
      return fail(
          "the patterns of the policy {} are too intricate for the kernel; use fewer that "
          "have two wildcards",
          confinement.policy.name);
    }
    const Position& position = states[state];
    automaton.cells.insert(automaton.cells.end(), width,
                           states.number_of(tree.after_other_byte(position)) * width);
    uint32_t* const row = &automaton.cells[state * width];
    row[COLUMN_VERDICT] = clauses.rights_of(tree.labels_at_end(position)) |
                          pattern_sets.number_of({.nodes = tree.traced_nodes(position)})
                              << PATTERNS_SHIFT;
    for (const uint8_t byte : tree.distinct_bytes(position)) {
      row[automaton.rules.column_of_byte[byte]] =
          states.number_of(tree.after(position, byte)) * width;
    }
  }
  return automaton;
}

Result<Automaton> Automaton::intersect(const Automaton& first, const Automaton& second) {
  Automaton both{
      .rules = {.unresolved_rights = first.rules.unresolved_rights & second.rules.unresolved_rights,
                .pathless_rights = first.rules.pathless_rights & second.rules.pathless_rights}};
  PairNumbering columns;
  columns.number_of(COLUMN_VERDICT, COLUMN_VERDICT);
  for (size_t byte = 0; byte <= UINT8_MAX; ++byte) {
    both.rules.column_of_byte[byte] = static_cast<uint16_t>(
        columns.number_of(first.rules.column_of_byte[byte], second.rules.column_of_byte[byte]));
  }
  PairNumbering states;
  PairNumbering pattern_sets;
  states.number_of(0, 0);
  for (uint32_t state = 0; state < states.size(); ++state) {
    if (size_t{states.size()} * columns.size() > kMaxCells) {
      return fail(
          "together, the patterns of the policies are too intricate for the kernel; use fewer that "
          "have two wildcards");
    }
    for (uint32_t column = 0; column < columns.size(); ++column) {
      const uint32_t one = first.cells[states[state].first + columns[column].first];
      const uint32_t other = second.cells[states[state].second + columns[column].second];
      if (column == COLUMN_VERDICT) {
        const uint32_t set = pattern_sets.number_of(one >> PATTERNS_SHIFT, other >> PATTERNS_SHIFT);
        both.cells.push_back((one & other & ALL_RIGHTS) | set << PATTERNS_SHIFT);
      } else {
        both.cells.push_back(states.number_of(one, other) * columns.size());
      }
    }
  }
  return both;
}

uint32_t Automaton::verdict(std::string_view name) const {
  uint32_t state = 0;
  for (const char byte : name) {
    state = cells[state + rules.column_of_byte[static_cast<uint8_t>(byte)]];
  }
  if (name.starts_with('/') && name != "/") state = cells[state + rules.column_of_byte['/']];
  return cells[state + COLUMN_VERDICT];
}

}  // namespace saker
