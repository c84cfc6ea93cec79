#pragma once

#include <string_view>
#include <vector>

#include "policy/load/document.h"
#include "policy/load/entries.h"

namespace saker::policy_load {

inline constexpr size_t kMaxEntries = 20'000;

// The loader's own variable. It is empty when the workspace is no repository, and entries that use
// it are then left out.
inline constexpr const char* kGitVariable = "GIT_COMMON_DIR";

// A policy while its documents are united. Its paths are still as spelled.
struct Draft {
  Policy policy;
  Variables variables;
  size_t entries = 0;
};

// Adds an entry to the list that a file would spell `list`, such as "files.write".
Result<> add_entry(Draft& draft, std::string_view list, Clause written);

// The scalars of a list. One alone counts as a list of one.
Result<std::vector<const YamlNode*>> entries_of(const Document& document, const YamlNode& list);

// Unites all but the document's `extends` with the draft. Its scalars win.
Result<> add_document(Draft& draft, const Document& document);

}  // namespace saker::policy_load
