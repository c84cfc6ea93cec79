#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace saker {

// Paths and patterns in one tree, which is a nondeterministic automaton over the bytes of a path
// with a slash added. Its user gives the bits of `Labels` their meaning.
class PatternTree {
 public:
  using Labels = uint32_t;
  using NodeId = uint32_t;

  struct Position {
    Labels labels = 0;          // those of every entry that covers the text so far
    std::vector<NodeId> nodes;  // sorted
    bool operator==(const Position&) const = default;
  };

  struct Marks {
    Labels covered = 0;      // for what the entry names, and all below
    Labels ancestors = 0;    // for just the directories above a plain path
    bool is_traced = false;  // whether `traced_nodes` is to show a pattern's progress
  };

  void add_path(std::string_view prefix, std::span<const std::string> pattern, Marks marks);
  void add_exact(std::string_view text, Labels labels);

  Position start() const;
  Position after(const Position& position, uint8_t byte) const;

  // From this position, all other bytes lead to one place.
  std::vector<uint8_t> distinct_bytes(const Position& position) const;
  Position after_other_byte(const Position& position) const;
  std::vector<uint8_t> alphabet() const;  // the bytes that are distinct anywhere

  Labels labels_at_end(const Position& position) const;
  std::vector<NodeId> traced_nodes(const Position& position) const;

 private:
  // An edge's symbol is a byte or one of these.
  enum Symbol : uint16_t { kOtherByte = 256, kAnyByte, kStar, kAnyNames };

  struct Node {
    std::map<uint16_t, NodeId> edges;
    NodeId parent = 0;
    uint16_t symbol = 0;
    NodeId after_slash = 0;  // inside a name that `**` skips: the node of the `**`
    Labels covered = 0;
    Labels exact = 0;
    Labels reachable = 0;  // all labels here and below
    bool is_traced = false;
  };

  NodeId extend(NodeId node, uint16_t symbol);
  NodeId extend_by_component(NodeId node, std::string_view component, bool is_last);
  void mark_way_to(NodeId node, Labels labels, bool is_traced);
  void enter(NodeId node, Position& position) const;
  Position step(const Position& position, uint16_t symbol) const;

  std::vector<Node> nodes_{1};
};

}  // namespace saker
