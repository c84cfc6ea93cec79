#include "detect/match/decision_graph.h"

namespace saker::detect {

DecisionGraph::Edge DecisionGraph::add(const Expression& expression, EventType type) {
  if (type != type_) macros_.clear();
  type_ = type;
  switch (expression.kind) {
    case ConditionKind::kComparison:
      return add_predicate(*expression.predicate);
    case ConditionKind::kNot:
      return negation(add(*expression.children.front(), type));
    case ConditionKind::kMacro: {
      const Expression* body = expression.children.front();
      if (const auto known = macros_.find(body); known != macros_.end()) return known->second;
      return macros_.emplace(body, add(*body, type)).first->second;
    }
    case ConditionKind::kAnd:
    case ConditionKind::kOr:
      return add_junction(expression);
  }
  return kFalse;
}

DecisionGraph::Edge DecisionGraph::add_node(const Node& node) {
  nodes_.push_back(node);
  return static_cast<Edge>(2 * (nodes_.size() - 1));
}

DecisionGraph::Edge DecisionGraph::add_predicate(const Predicate& predicate) {
  if (predicate.true_for) return (*predicate.true_for)[index_of(type_)] ? kTrue : kFalse;
  Edge& edge = by_predicate_[&predicate];
  if (edge == kTrue) {
    edge = add_node({.predicate = &predicate, .dependence = predicate.dependence()});
  }
  return edge;
}

// `a or b` is `not (not a and not b)`.
DecisionGraph::Edge DecisionGraph::add_junction(const Expression& expression) {
  const Edge flip = expression.kind == ConditionKind::kOr ? 1 : 0;
  std::vector<Edge> parts;
  Dependence widest = Dependence::kTask;
  for (const Expression* child : expression.children) {
    const Edge part = add(*child, type_) ^ flip;
    if (part == kFalse) return kFalse ^ flip;
    if (part != kTrue) parts.push_back(part);
    widest = std::max(widest, dependence(part));
  }
  if (parts.size() <= 1) return (parts.empty() ? kTrue : parts.front()) ^ flip;
  Edge& edge = by_conjuncts_[parts];
  if (edge == kTrue) {
    edge = add_node({.first_edge = static_cast<uint32_t>(edges_.size()),
                     .edge_count = static_cast<uint32_t>(parts.size()),
                     .dependence = widest});
    edges_.insert(edges_.end(), parts.begin(), parts.end());
  }
  return edge ^ flip;
}

void DecisionGraph::decide(Node& node, OperandReader& reader) {
  node.stamp = reader.stamp(node.dependence);
  if (const Predicate* predicate = node.predicate) {
    const Value& left = reader.read(*predicate->left);
    node.outcome = predicate->right == nullptr
                       ? predicate->holds(left)
                       : predicate->holds(left, reader.read(*predicate->right));
    return;
  }
  node.outcome = std::ranges::all_of(std::span(edges_).subspan(node.first_edge, node.edge_count),
                                     [&](Edge edge) { return holds(edge, reader); });
}

}  // namespace saker::detect
