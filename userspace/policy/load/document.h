#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "detect/source/yaml_tree.h"
#include "sys/result.h"

namespace saker::policy_load {

using detect::YamlNode;

// Room for kMaxEntries, each with the comment that `policy generate` gives it.
inline constexpr size_t kMaxFileBytes = size_t{8} << 20U;

// One policy file or preset, parsed into a mapping.
class Document {
 public:
  static Result<std::unique_ptr<Document>> from_bytes(const std::string& path, std::string bytes);
  static std::unique_ptr<Document> preset(std::string_view name);  // null for no preset's name

  const YamlNode& root() const { return *yaml_.documents.front(); }
  const std::string& file() const { return yaml_.source.name; }
  std::string name() const;  // its `name`, or else its file's

  int line_of(const YamlNode& node) const;
  Failure fault(const YamlNode& node, std::string_view message) const;  // "FILE:LINE: MESSAGE"

 private:
  void find_lines();
  Result<> parse();

  detect::YamlFile yaml_;
  std::vector<size_t> line_starts_;
};

}  // namespace saker::policy_load
