#include "detect/compile/predicate.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <cstring>

#include "event/byte_vector.h"

namespace saker::detect {

class ConstantSet {
 public:
  explicit ConstantSet(const std::vector<Constant>& constants) {
    for (const Constant& constant : constants) {
      texts_.insert(constant.text);
      if (constant.integer) integers_.insert(*constant.integer);
      if (!constant.network) continue;
      if (constant.network->prefix_bits == IpNetwork().prefix_bits) {
        addresses_.insert(constant.network->address);
      } else {
        ranges_.push_back(*constant.network);
      }
    }
  }

  bool contains(const Value& value) const {
    if (const auto* text = value.as<std::string_view>()) {
      return texts_.contains(absl::string_view(text->data(), text->size()));
    }
    if (const auto* integer = value.as<int64_t>()) return integers_.contains(*integer);
    if (const auto* truth = value.as<bool>()) return integers_.contains(*truth ? 1 : 0);
    const auto* address = value.as<IpAddress>();
    return address != nullptr &&
           (addresses_.contains(*address) ||
            std::ranges::any_of(ranges_, [&](auto& range) { return range.contains(*address); }));
  }

 private:
  absl::flat_hash_set<std::string> texts_;
  absl::flat_hash_set<int64_t> integers_;
  absl::flat_hash_set<IpAddress> addresses_;
  std::vector<IpNetwork> ranges_;
};

namespace {

bool matches_glob(std::string_view text, std::string_view pattern, int flags) {
  thread_local std::string both;  // fnmatch wants each to end in a zero
  both.assign(pattern).append(1, '\0').append(text);
  return fnmatch(both.c_str(), both.c_str() + pattern.size() + 1, flags) == 0;
}

std::string_view take_component(std::string_view& path) {
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  const std::string_view component = path.substr(0, path.find('/'));
  path.remove_prefix(component.size());
  return component;
}

bool has_path_prefix(std::string_view path, std::string_view prefix) {
  for (auto wanted = take_component(prefix); !wanted.empty(); wanted = take_component(prefix)) {
    const std::string_view found = take_component(path);
    const bool is_glob = wanted.find_first_of("?*[") != std::string_view::npos;
    if (found.empty() || !(is_glob ? matches_glob(found, wanted, 0) : found == wanted))
      return false;
  }
  return true;
}

bool contains(std::string_view text, std::string_view part) {
  // memmem is linear on any text, but slow to start.
  constexpr size_t kShortBytes = 256;
  if (text.size() <= kShortBytes || part.empty()) return text.find(part) != std::string_view::npos;
  return memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

bool contains_in_any_case(std::string_view text, std::string_view part) {
  thread_local std::string both;
  both.resize(part.size() + text.size());
  copy_in_lower_case(part, both.data());
  copy_in_lower_case(text, both.data() + part.size());
  const std::string_view lower = both;
  return contains(lower.substr(part.size()), lower.substr(0, part.size()));
}

// The length of the UTF-8 character that starts `text`, or 0 if there is none.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const auto length = static_cast<size_t>(std::countl_one(lead));
  const auto continues = [](unsigned char c) { return (c & 0xC0U) == 0x80; };
  if (lead < 0xC2 || lead > 0xF4 || length > text.size() ||
      !std::ranges::all_of(text.substr(1, length - 1), continues)) {
    return 0;
  }
  const auto second = static_cast<unsigned char>(text[1]);
  const bool is_out_of_range = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90) ||
                               (lead == 0xF4 && second > 0x8F);
  return is_out_of_range ? 0 : length;
}

// No pattern matches a byte that is not UTF-8, so one would hide a value from `.*`.
bool matches_regex(std::string_view text, const re2::RE2& regex) {
  thread_local std::string valid;
  if (!std::ranges::all_of(text, absl::ascii_isascii)) {
    valid.clear();
    while (!text.empty()) {
      const size_t length = character_length(text);
      valid += length == 0 ? "\xEF\xBF\xBD" : text.substr(0, length);
      text.remove_prefix(std::max<size_t>(length, 1));
    }
    text = valid;
  }
  return re2::RE2::FullMatch({text.data(), text.size()}, regex);
}

template <typename T>
bool compare_ordered(Operator op, const T& a, const T& b) {
  if (op == Operator::kNotEqual) return a != b;
  if (op == Operator::kLess) return a < b;
  if (op == Operator::kLessOrEqual) return a <= b;
  if (op == Operator::kGreater) return a > b;
  if (op == Operator::kGreaterOrEqual) return a >= b;
  return is_membership(op) && a == b;
}

bool compare_texts(Operator op, std::string_view text, std::string_view other) {
  if (is_membership(op)) return text == other;
  if (op == Operator::kStartswith || op == Operator::kBstartswith) return text.starts_with(other);
  if (op == Operator::kContains || op == Operator::kBcontains) return contains(text, other);
  if (op == Operator::kEndswith) return text.ends_with(other);
  if (op == Operator::kIcontains) return contains_in_any_case(text, other);
  if (op == Operator::kGlob) return matches_glob(text, other, 0);
  if (op == Operator::kIglob) return matches_glob(text, other, FNM_CASEFOLD);
  if (op == Operator::kPmatch) return has_path_prefix(text, other);
  return compare_ordered(op, text, other);
}

bool compare(Operator op, const Value& value, const Constant& constant) {
  if (const auto* text = value.as<std::string_view>()) {
    return constant.regex ? matches_regex(*text, *constant.regex)
                          : compare_texts(op, *text, constant.text);
  }
  if (const auto* address = value.as<IpAddress>()) {
    return constant.network && constant.network->contains(*address) != (op == Operator::kNotEqual);
  }
  if (!constant.integer) return op == Operator::kNotEqual;
  if (const auto* truth = value.as<bool>())
    return compare_ordered(op, *truth, *constant.integer != 0);
  const auto* integer = value.as<int64_t>();
  return integer != nullptr && compare_ordered(op, *integer, *constant.integer);
}

template <typename T>
bool compare_as(Operator op, const Value& a, const Value& b) {
  return a.as<T>() != nullptr && b.as<T>() != nullptr &&
         compare_ordered(op, *a.as<T>(), *b.as<T>());
}

bool compare(Operator op, const Value& value, const Value& other) {
  if (value.index() != other.index()) return op == Operator::kNotEqual;
  if (const auto* text = value.as<std::string_view>()) {
    return compare_texts(op, *text, std::get<std::string_view>(other));
  }
  return compare_as<int64_t>(op, value, other) || compare_as<bool>(op, value, other) ||
         compare_as<IpAddress>(op, value, other);
}

// Most comparisons are of these kinds, so the operator is looked at once for all constants.
std::optional<bool> agrees_with_any(const Predicate& predicate, std::string_view text) {
  const auto any = [&](auto agrees) {
    return std::ranges::any_of(predicate.constants, agrees, &Constant::text);
  };
  // The last byte tells most paths apart without a call.
  const auto is_at = [text](size_t at, std::string_view part) {
    return part.empty() ||
           (text[at + part.size() - 1] == part.back() && text.substr(at, part.size()) == part);
  };
  if (is_membership(predicate.op)) {
    return any([&](std::string_view all) { return all.size() == text.size() && is_at(0, all); });
  }
  if (predicate.op == Operator::kStartswith) {
    return any(
        [&](std::string_view start) { return start.size() <= text.size() && is_at(0, start); });
  }
  if (predicate.op == Operator::kEndswith) {
    return any([&](std::string_view end) {
      return end.size() <= text.size() && is_at(text.size() - end.size(), end);
    });
  }
  return std::nullopt;
}

bool holds_for(const Predicate& predicate, const Value& value, const Value& right) {
  if (predicate.set) return predicate.set->contains(value) != (predicate.op == Operator::kNotEqual);
  const auto agrees = [&](const auto& other) { return compare(predicate.op, value, other); };
  if (predicate.right != nullptr) return std::ranges::any_of(right.elements(), agrees);
  switch (predicate.quantifier) {
    case Quantifier::kNone:
    case Quantifier::kAnyOf:
      return std::ranges::any_of(predicate.constants, agrees);
    case Quantifier::kAllOf:
      return !predicate.constants.empty() && std::ranges::all_of(predicate.constants, agrees);
    case Quantifier::kOneOf:
      return std::ranges::count_if(predicate.constants, agrees) == 1;
  }
  return false;
}

}  // namespace

void Predicate::index_constants() {
  constexpr size_t kFewConstants = 6;
  const bool is_lookup = op == Operator::kNotEqual
                             ? quantifier == Quantifier::kAllOf
                             : is_membership(op) && quantifier <= Quantifier::kAnyOf;
  if (is_lookup && constants.size() > kFewConstants) set = std::make_shared<ConstantSet>(constants);
}

bool Predicate::holds(const Value& left_value, const Value& right_value) const {
  if (left_value.is_missing()) return false;
  const auto* const text = left_value.as<std::string_view>();
  if (text != nullptr && right == nullptr && !set && quantifier <= Quantifier::kAnyOf) {
    if (const std::optional<bool> outcome = agrees_with_any(*this, *text)) return *outcome;
  }
  if (op == Operator::kExists) {
    return left->shape != FieldShape::kNames || !left_value.elements().empty();
  }
  if (left_value.as<ValueList>() == nullptr) return holds_for(*this, left_value, right_value);

  const auto elements = left_value.elements();
  const auto agrees = [&](const Value& value) { return holds_for(*this, value, right_value); };
  const bool needs_every = left->shape == FieldShape::kList
                               ? op == Operator::kIn
                               : left->shape != FieldShape::kAncestors && op == Operator::kNotEqual;
  // An address that was never looked up differs from every name.
  if (elements.empty()) return needs_every && left->shape == FieldShape::kNames;
  if (needs_every) return std::ranges::all_of(elements, agrees);
  return std::ranges::any_of(elements, agrees);
}

}  // namespace saker::detect
