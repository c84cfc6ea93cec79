#include "enforce/bpf/pattern_tree.h"

#include <algorithm>

namespace saker {
namespace {

template <typename T>
void sort_uniquely(std::vector<T>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

void PatternTree::add_path(std::string_view prefix, std::span<const std::string> pattern,
                           Marks marks) {
  if (prefix.ends_with('/')) prefix.remove_suffix(1);
  NodeId node = 0;
  for (const char byte : prefix) {
    node = extend(node, static_cast<uint8_t>(byte));
    if (byte == '/' && pattern.empty()) nodes_[node].exact |= marks.ancestors;
  }
  node = extend(node, '/');
  for (const std::string& component : pattern) {
    node = extend_by_component(node, component, &component == &pattern.back());
  }
  nodes_[node].covered |= marks.covered;
  mark_way_to(node, marks.covered | (pattern.empty() ? marks.ancestors : 0),
              marks.is_traced && !pattern.empty());
}

void PatternTree::add_exact(std::string_view text, Labels labels) {
  NodeId node = 0;
  for (const char byte : text) node = extend(node, static_cast<uint8_t>(byte));
  nodes_[node].exact |= labels;
  mark_way_to(node, labels, false);
}

PatternTree::NodeId PatternTree::extend(NodeId node, uint16_t symbol) {
  const auto [edge, is_new] = nodes_[node].edges.emplace(symbol, nodes_.size());
  const NodeId child = edge->second;
  if (!is_new) return child;
  nodes_.push_back({.parent = node, .symbol = symbol});
  if (symbol == kAnyNames) nodes_.push_back({.after_slash = child});
  return child;
}

PatternTree::NodeId PatternTree::extend_by_component(NodeId node, std::string_view component,
                                                     bool is_last) {
  if (component == "**") return extend(node, kAnyNames);
  if (component.find_first_not_of('*') == std::string_view::npos) component = "?*";
  for (const char byte : component) {
    const auto literal = static_cast<uint16_t>(static_cast<uint8_t>(byte));
    node = extend(node, byte == '*' ? uint16_t{kStar} : byte == '?' ? uint16_t{kAnyByte} : literal);
  }
  // A last star has matched already. Waiting for the slash would double the states with each.
  return is_last && component.ends_with('*') ? node : extend(node, '/');
}

void PatternTree::mark_way_to(NodeId node, Labels labels, bool is_traced) {
  for (;; node = nodes_[node].parent) {
    nodes_[node].reachable |= labels;
    nodes_[node].is_traced |= is_traced;
    if (nodes_[node].symbol == kAnyNames) nodes_[node + 1].reachable |= labels;
    if (node == 0) return;
  }
}

void PatternTree::enter(NodeId node, Position& position) const {
  position.nodes.push_back(node);
  position.labels |= nodes_[node].covered;
  const auto& edges = nodes_[node].edges;
  for (auto edge = edges.lower_bound(kStar); edge != edges.end(); ++edge) {
    enter(edge->second, position);
  }
}

PatternTree::Position PatternTree::start() const { return {.nodes = {0}}; }

PatternTree::Position PatternTree::step(const Position& position, uint16_t symbol) const {
  Position next{.labels = position.labels};
  for (const NodeId id : position.nodes) {
    const Node& node = nodes_[id];
    if (const auto edge = node.edges.find(symbol); edge != node.edges.end()) {
      enter(edge->second, next);
    }
    if (node.after_slash != 0) enter(symbol == '/' ? node.after_slash : id, next);
    if (symbol == '/') continue;
    if (const auto edge = node.edges.find(kAnyByte); edge != node.edges.end()) {
      enter(edge->second, next);
    }
    if (node.symbol == kStar) enter(id, next);
    if (node.symbol == kAnyNames) enter(id + 1, next);
  }
  std::erase_if(next.nodes, [&](NodeId id) { return (nodes_[id].reachable & ~next.labels) == 0; });
  sort_uniquely(next.nodes);
  return next;
}

PatternTree::Position PatternTree::after(const Position& position, uint8_t byte) const {
  return step(position, byte);
}

PatternTree::Position PatternTree::after_other_byte(const Position& position) const {
  return step(position, kOtherByte);
}

std::vector<uint8_t> PatternTree::distinct_bytes(const Position& position) const {
  std::vector<uint8_t> bytes = {'/'};
  for (const NodeId id : position.nodes) {
    for (const auto& [symbol, child] : nodes_[id].edges) {
      if (symbol < kOtherByte) bytes.push_back(static_cast<uint8_t>(symbol));
    }
  }
  sort_uniquely(bytes);
  return bytes;
}

std::vector<uint8_t> PatternTree::alphabet() const {
  Position everywhere;
  for (NodeId id = 0; id < nodes_.size(); ++id) everywhere.nodes.push_back(id);
  return distinct_bytes(everywhere);
}

PatternTree::Labels PatternTree::labels_at_end(const Position& position) const {
  Labels labels = position.labels;
  for (const NodeId id : position.nodes) labels |= nodes_[id].exact;
  return labels;
}

std::vector<PatternTree::NodeId> PatternTree::traced_nodes(const Position& position) const {
  std::vector<NodeId> traced = position.nodes;
  std::erase_if(traced, [&](NodeId id) { return !nodes_[id].is_traced; });
  return traced;
}

}  // namespace saker
