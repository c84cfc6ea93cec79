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

  DecisionGraph() : nodes_(1) {}

  // Calls for one type share work while no other type comes between them.
  Edge add(const Expression& expression, EventType type);

  // Of the edge's node, whether or not the edge negates it.
  const Predicate* predicate(Edge edge) const { return nodes_[edge / 2].predicate; }
  Dependence dependence(Edge edge) const { return nodes_[edge / 2].dependence; }
  std::span<const Edge> conjuncts(Edge edge) const {
    const Node& node = nodes_[edge / 2];
    return std::span(edges_).subspan(node.first_edge, node.edge_count);
  }

  bool holds(Edge edge, OperandReader& reader) {
    Node& node = nodes_[edge / 2];
    if (node.stamp != reader.stamp(node.dependence)) decide(node, reader);
    return node.outcome != is_negated(edge);
  }

 private:
  struct Node {
    uint64_t stamp = 0;
    const Predicate* predicate = nullptr;
    uint32_t first_edge = 0;
    uint32_t edge_count = 0;
    Dependence dependence = Dependence::kTask;
    bool outcome = false;
  };

  Edge add_predicate(const Predicate& predicate);
  Edge add_junction(const Expression& expression);
  Edge add_node(const Node& node);
  void decide(Node& node, OperandReader& reader);

  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::unordered_map<const Predicate*, Edge> by_predicate_;
  std::map<std::vector<Edge>, Edge> by_conjuncts_;
  EventType type_{};
  std::unordered_map<const Expression*, Edge> macros_;  // for `type_`
};

}  // namespace saker::detect
