#include "sessions/flat/given_values.h"

#include "event/arena_text.h"
#include "event/time_text.h"

namespace saker::flat {
namespace {

constexpr size_t kMaxNameBytes = 512;

std::optional<Value> from_text(FieldType type, std::string_view text) {
  if (type == FieldType::kBool && (text == "true" || text == "false")) return text == "true";
  if (type != FieldType::kInteger) return {};
  return parse_parameter({.kind = ParamKind::kLong}, text);
}

std::optional<Value> as_scalar(const Field& field, const Value& value, Typing typing,
                               Arena& arena) {
  const auto* const text = value.as<std::string_view>();
  if (value.is_missing() || value.as<ValueList>() != nullptr) return {};
  switch (field.type) {
    case FieldType::kText:
    case FieldType::kBytes: {
      // These two often hold digits alone.
      const bool is_numeric = field.name == "evt.arg" || field.name == "fd.typechar";
      if (text == nullptr && typing == Typing::kStrict && !is_numeric) return {};
      return arena.copy(text_of(arena, value));
    }
    case FieldType::kAddress:
    case FieldType::kNetwork:
      if (value.as<IpAddress>() != nullptr) return value;
      return text == nullptr ? std::nullopt : IpAddress::parse(*text);
    case FieldType::kDynamic:
      if (value.as<int64_t>() != nullptr) return value;
      return arena.copy(text_of(arena, value));
    case FieldType::kBool:
      if (value.as<bool>() != nullptr) return value;
      break;
    case FieldType::kInteger:
      if (value.as<int64_t>() != nullptr) return value;
      break;
  }
  return text != nullptr && typing == Typing::kLoose ? from_text(field.type, *text) : std::nullopt;
}

std::string_view wanted(FieldType type) {
  switch (type) {
    case FieldType::kBool:
      return "true or false, without quotes";
    case FieldType::kInteger:
      return "a whole number, without quotes";
    case FieldType::kAddress:
    case FieldType::kNetwork:
      return R"(an IP address such as "192.0.2.1")";
    case FieldType::kText:
    case FieldType::kBytes:
    case FieldType::kDynamic:
      break;
  }
  return "text in quotes";
}

Failure wrong_type(const FieldRef& ref, const Value& value) {
  std::string shown;
  append_json(shown, value);
  return fail("{} cannot be {:.60}; write {}", ref.spelling, shown, wanted(ref.field->type));
}

// An unquoted YAML scalar arrives as text, and must compare as the number that it is.
bool is_numeric_text(const FieldRef& ref, const Value& value, Typing typing) {
  const auto* const text = value.as<std::string_view>();
  return typing == Typing::kLoose && ref.field->type == FieldType::kDynamic && text != nullptr &&
         from_text(FieldType::kInteger, *text).has_value();
}

Result<Value> checked(const FieldRef& ref, const Value& value, Typing typing, Arena& arena) {
  if (value.is_missing()) return value;
  if (is_numeric_text(ref, value, typing)) {
    return *from_text(FieldType::kInteger, *value.as<std::string_view>());
  }
  const bool is_single = ref.shape == FieldShape::kSingle;
  const std::span<const Value> elements = is_single ? std::span(&value, 1) : value.elements();
  const std::span<Value> items = arena.allocate<Value>(elements.size());
  for (size_t i = 0; i < items.size(); ++i) {
    const std::optional<Value> item = as_scalar(*ref.field, elements[i], typing, arena);
    if (!item) return wrong_type(ref, elements[i]);
    items[i] = *item;
  }
  return is_single ? items.front() : Value(list_of(items));
}

}  // namespace

Result<> GivenValues::assign(std::span<const FlatField> fields, Typing typing, Arena& arena) {
  fields_.clear();
  time_ns_.reset();
  if (fields.size() > kMaxFields) {
    return fail("the event has more than {} fields; give only those that rules need", kMaxFields);
  }
  if (refs_.size() > 4 * kMaxFields) refs_.clear();
  for (const FlatField& field : fields) {
    if (field.name == "evt.time") {
      SAKER_TRY(take_time(field.value));
      continue;
    }
    SAKER_LET(ref, find_ref(field.name));
    if (fields_.find(*ref) != nullptr) return fail("{} is given twice; keep one", field.name);
    SAKER_LET(value, checked(*ref, field.value, typing, arena));
    fields_.add(*ref, value);
  }
  if (!time_ns_) time_ns_ = number("evt.rawtime");
  return {};
}

void GivenValues::imply(std::string_view name, const Value& value) {
  const FieldRef& ref = *find_ref(name).value();
  if (fields_.find(ref) == nullptr) fields_.add(ref, value);
}

bool GivenValues::has_any(std::initializer_list<std::string_view> prefixes) const {
  for (const GivenFields::Entry& entry : fields_.entries()) {
    for (const std::string_view prefix : prefixes) {
      if (entry.ref->field->name.starts_with(prefix) && !entry.value.is_missing()) return true;
    }
  }
  return false;
}

Result<const FieldRef*> GivenValues::find_ref(std::string_view name) {
  if (const auto known = refs_.find(name); known != refs_.end()) return &known->second;
  if (name.size() > kMaxNameBytes) {
    return fail("unknown field '{:.40}...'; `saker rules fields` lists them all", name);
  }
  SAKER_LET(ref, parse_field(name));
  return &refs_.emplace(name, std::move(ref)).first->second;
}

Result<> GivenValues::take_time(const Value& value) {
  if (value.is_missing()) return {};
  if (const auto* nanoseconds = value.as<int64_t>()) time_ns_ = *nanoseconds;
  if (const auto* spelled = value.as<std::string_view>()) time_ns_ = parse_rfc3339(*spelled);
  if (time_ns_) return {};
  std::string shown;
  append_json(shown, value);
  return fail(R"(evt.time cannot be {:.60}; write an RFC 3339 time such as "2026-01-02T03:04:05Z")",
              shown);
}

}  // namespace saker::flat
