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

DecisionGraph::Edge DecisionGraph::add_node(Node node) {
  node.first_memo = static_cast<uint32_t>(memos_.size());
  memos_.resize(memos_.size() + (node.dependence == Dependence::kTask ? OperandReader::kLanes : 1));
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

template <typename Parts>
DecisionGraph::Edge DecisionGraph::add_conjunction(const Parts& parts, const auto& edge_of) {
  std::vector<Edge> open;
  Dependence widest = Dependence::kTask;
  for (const auto& each : parts) {
    const Edge part = edge_of(each);
    if (part == kFalse) return kFalse;
    if (part != kTrue) open.push_back(part);
    widest = std::max(widest, dependence(part));
  }
  if (open.size() <= 1) return open.empty() ? kTrue : open.front();
  Edge& edge = by_conjuncts_[open];
  if (edge == kTrue) {
    edge = add_node({.first_edge = static_cast<uint32_t>(edges_.size()),
                     .edge_count = static_cast<uint32_t>(open.size()),
                     .dependence = widest});
    edges_.insert(edges_.end(), open.begin(), open.end());
  }
  return edge;
}

// `a or b` is `not (not a and not b)`.
DecisionGraph::Edge DecisionGraph::add_junction(const Expression& expression) {
  const Edge flip = expression.kind == ConditionKind::kOr ? 1 : 0;
  const auto edge_of = [&](const Expression* child) { return add(*child, type_) ^ flip; };
  return add_conjunction(expression.children, edge_of) ^ flip;
}

DecisionGraph::Edge DecisionGraph::assuming(Edge edge, Replacements& known) {
  if (is_negated(edge)) return negation(assuming(negation(edge), known));
  if (const auto found = known.find(edge); found != known.end()) return found->second;
  if (predicate(edge) != nullptr || dependence(edge) == Dependence::kTask) return edge;
  // A copy, because adding a node moves the edges.
  const std::vector<Edge> parts(conjuncts(edge).begin(), conjuncts(edge).end());
  const Edge left = add_conjunction(parts, [&](Edge part) { return assuming(part, known); });
  known.emplace(edge, left);
  return left;
}

std::vector<DecisionGraph::Edge> DecisionGraph::predicates_where(
    bool (*is_wanted)(const Predicate&)) const {
  std::vector<Edge> found;
  for (Edge edge = 0; edge / 2 < nodes_.size(); edge += 2) {
    if (predicate(edge) != nullptr && is_wanted(*predicate(edge))) found.push_back(edge);
  }
  return found;
}

bool DecisionGraph::may_hold_for_task(Edge edge, OperandReader& reader) {
  if (dependence(edge) == Dependence::kTask) return holds(edge, reader);
  return is_negated(edge) || std::ranges::all_of(conjuncts(edge), [&](Edge part) {
           return may_hold_for_task(part, reader);
         });
}

bool DecisionGraph::decide(const Node& node, OperandReader& reader) {
  if (const Predicate* predicate = node.predicate) {
    const Value& left = reader.read(*predicate->left);
    return predicate->holds(left,
                            predicate->right != nullptr ? reader.read(*predicate->right) : left);
  }
  return std::ranges::all_of(std::span(edges_).subspan(node.first_edge, node.edge_count),
                             [&](Edge edge) { return holds(edge, reader); });
}

}  // namespace saker::detect
