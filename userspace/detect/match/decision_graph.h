#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "detect/compile/program.h"
#include "detect/match/operand_reader.h"

namespace saker::detect {

// Conditions specialised for event types. Equal parts are one node, which is decided once per
// event however many rules hold it. A node is a predicate or a conjunction; an edge may negate.
class DecisionGraph {
 public:
  using Edge = uint32_t;  // twice the node's number, and one more when negated
  static constexpr Edge kTrue = 0;
  static constexpr Edge kFalse = 1;

  static constexpr Edge negation(Edge edge) { return edge ^ 1U; }
  static constexpr bool is_negated(Edge edge) { return (edge & 1U) != 0; }

  DecisionGraph() { add_node({}); }

  // Calls for one type share work while no other type comes between them.
  Edge add(const Expression& expression, EventType type);

  // What is left of `edge` when the keys of `known` are replaced by their values. They must negate
  // nothing and depend on the event. It adds what it works out to `known`.
  using Replacements = std::unordered_map<Edge, Edge>;
  Edge assuming(Edge edge, Replacements& known);

  std::vector<Edge> predicates_where(bool (*is_wanted)(const Predicate&)) const;

  // Of the edge's node, whether or not the edge negates it.
  const Predicate* predicate(Edge edge) const { return nodes_[edge / 2].predicate; }
  Dependence dependence(Edge edge) const { return nodes_[edge / 2].dependence; }
  std::span<const Edge> conjuncts(Edge edge) const {
    const Node& node = nodes_[edge / 2];
    return std::span(edges_).subspan(node.first_edge, node.edge_count);
  }

  bool holds(Edge edge, OperandReader& reader) {
    const Node& node = nodes_[edge / 2];
    uint64_t& memo = memos_[node.first_memo + reader.lane(node.dependence)];
    const uint64_t now = reader.stamp(node.dependence);
    if (memo / 2 != now) memo = 2 * now + (decide(node, reader) ? 1 : 0);
    return ((memo ^ edge) & 1U) != 0;
  }

  // False only if it cannot hold for any event of the reader's task.
  bool may_hold_for_task(Edge edge, OperandReader& reader);

 private:
  struct Node {
    const Predicate* predicate = nullptr;
    uint32_t first_edge = 0;
    uint32_t edge_count = 0;
    uint32_t first_memo = 0;
    Dependence dependence = Dependence::kTask;
  };

  Edge add_predicate(const Predicate& predicate);
  Edge add_junction(const Expression& expression);
  template <typename Parts>
  Edge add_conjunction(const Parts& parts, const auto& edge_of);
  Edge add_node(Node node);
  bool decide(const Node& node, OperandReader& reader);

  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::vector<uint64_t> memos_;  // twice the stamp of a decision, and one more if the node held
  std::unordered_map<const Predicate*, Edge> by_predicate_;
  std::map<std::vector<Edge>, Edge> by_conjuncts_;
  EventType type_{};
  std::unordered_map<const Expression*, Edge> macros_;  // for `type_`
};

}  // namespace saker::detect
