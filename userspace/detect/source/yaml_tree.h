#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "detect/source/source_file.h"

namespace saker::detect {

class Diagnostics;

// A YAML value with its place. An alias is the node that it names, and merge keys are applied.
struct YamlNode {
  enum class Kind : uint8_t { kNull, kScalar, kSequence, kMap };
  struct Entry {
    const YamlNode* key;
    const YamlNode* value;
  };

  Kind kind = Kind::kNull;
  bool is_plain = true;  // a scalar without quotes, which may mean a number or a boolean
  const SourceFile* file = nullptr;
  size_t offset = 0;
  std::string text;
  std::vector<const YamlNode*> items;
  std::vector<Entry> entries;

  bool is_null() const { return kind == Kind::kNull; }
  bool is_scalar() const { return kind == Kind::kScalar; }
  bool is_sequence() const { return kind == Kind::kSequence; }
  bool is_map() const { return kind == Kind::kMap; }

  const YamlNode* find(std::string_view key) const {
    for (const Entry& entry : entries) {
      if (entry.key->text == key) return entry.value;
    }
    return nullptr;
  }
};

// A file and its parsed documents. Its nodes point into it, so it stays where it is made.
struct YamlFile {
  SourceFile source;
  std::deque<YamlNode> nodes;
  std::vector<const YamlNode*> documents;
};

// Fills `nodes` and `documents` from `source`. After an error there are no documents.
void parse_yaml(YamlFile& file, Diagnostics& diagnostics);

}  // namespace saker::detect
