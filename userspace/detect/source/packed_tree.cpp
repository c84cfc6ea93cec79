#include "detect/source/packed_tree.h"

#include <cstring>

namespace saker::detect {
namespace {

// Followed by the text of a scalar, the items of a sequence, or the keys and values of a map.
struct Head {
  uint32_t offset;
  uint32_t size;
  uint16_t kind;
  uint16_t is_plain;
};

void pack(const YamlNode& node, std::string& out) {
  std::vector<const YamlNode*> children = node.items;
  for (const auto& [key, value] : node.entries) {
    if (key->text != "tests") children.insert(children.end(), {key, value});
  }
  const Head head{static_cast<uint32_t>(node.offset),
                  static_cast<uint32_t>(node.text.size() + children.size()),
                  static_cast<uint16_t>(node.kind), node.is_plain};
  out.append(reinterpret_cast<const char*>(&head), sizeof head).append(node.text);
  for (const YamlNode* child : children) pack(*child, out);
}

const YamlNode* unpack(std::string_view& packed, YamlFile& file) {
  Head head{};
  std::memcpy(&head, packed.data(), sizeof head);
  packed.remove_prefix(sizeof head);
  YamlNode& node = file.nodes.emplace_back(YamlNode{static_cast<YamlNode::Kind>(head.kind),
                                                    head.is_plain != 0, &file.source, head.offset});
  if (node.is_scalar()) {
    node.text = packed.substr(0, head.size);
    packed.remove_prefix(head.size);
  }
  while (node.is_sequence() && node.items.size() < head.size) {
    node.items.push_back(unpack(packed, file));
  }
  while (node.is_map() && 2 * node.entries.size() < head.size) {
    node.entries.push_back({unpack(packed, file), unpack(packed, file)});
  }
  return &node;
}

}  // namespace

std::string pack_tree(const YamlFile& file) {
  std::string packed;
  for (const YamlNode* document : file.documents) pack(*document, packed);
  return packed;
}

void unpack_tree(std::string_view packed, YamlFile& file) {
  while (!packed.empty()) file.documents.push_back(unpack(packed, file));
}

}  // namespace saker::detect
