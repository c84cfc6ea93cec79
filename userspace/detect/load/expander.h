#pragma once

#include <optional>
#include <unordered_map>

#include "detect/load/definitions.h"
#include "detect/source/diagnostics.h"
#include "detect/syntax/syntax.h"

namespace saker::detect {

// Turns condition text into a tree whose lists are written out and whose macros are looked up.
// Each macro is parsed once, and trees share it. The definitions must not change meanwhile.
class Expander {
 public:
  Expander(const Definitions& definitions, Diagnostics& diagnostics)
      : definitions_(definitions), diagnostics_(diagnostics) {}

  // Nothing after an error, which is reported. This object must outlive the tree.
  std::optional<Condition> expand(const MappedText& text);
  void check(const MacroDefinition& macro) { resolve(macro, 0); }

  // Counts the names in a text as used, for a condition that is not compiled.
  void mark_used(const MappedText& text);
  void warn_of_unused();

 private:
  struct Extent {
    size_t comparisons = 0;
    size_t depth = 0;
  };
  struct Macro {
    bool is_open = false;
    std::optional<Condition> body;
    std::optional<Extent> extent;  // nothing when it has an error
  };
  struct List {
    bool is_open = false;
    bool is_valid = true;
    size_t items = 0;
    MappedText text;
  };

  const Macro& resolve(const MacroDefinition& definition, size_t depth);
  std::optional<Condition> parse(const MappedText& text);
  std::optional<Extent> link(Condition& condition, size_t visible_below, size_t depth);
  std::optional<Extent> link_macro(Condition& reference, size_t visible_below, size_t depth);
  std::optional<MappedText> with_lists(const MappedText& text);
  const List& flatten(const ListDefinition& definition, size_t depth);
  bool spend(size_t bytes, Origin origin);

  const Definitions& definitions_;
  Diagnostics& diagnostics_;
  std::unordered_map<const MacroDefinition*, Macro> macros_;
  std::unordered_map<const ListDefinition*, List> lists_;
  std::set<const Definition*> used_;
  size_t expanded_bytes_ = 0;
};

}  // namespace saker::detect
