#pragma once

#include <tl/expected.hpp>

#include "detect/source/diagnostics.h"
#include "detect/syntax/syntax.h"

namespace saker::detect {

template <typename T>
using Checked = tl::expected<T, Problem>;

inline tl::unexpected<Problem> refuse(std::string_view code, Origin origin, std::string message) {
  return tl::unexpected(Problem{Severity::kError, code, origin, std::move(message)});
}

// Takes the whole text, in which lists are already written out.
Checked<Condition> parse_condition(const MappedText& text);

// The field or transformer at `offset`, which it moves past it.
Checked<Term> parse_term(const MappedText& text, size_t& offset);

// A scalar that holds just a field or a transformer.
Checked<Term> parse_term(const YamlNode& scalar);

}  // namespace saker::detect
