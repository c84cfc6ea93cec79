#include "tests/kernel/sensor/harness/transcript.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "event/field.h"

namespace saker::testing {
namespace {

struct Term {
  std::string field;
  bool is_containment = false;
  std::string value;
};

class Pattern {
 public:
  Pattern(std::string_view text, const Transcript& transcript) : transcript_(transcript) {
    std::istringstream words{std::string(text)};
    words >> type_;
    for (std::string word; words >> word;) {
      const size_t split = word.find_first_of("=~");
      terms_.push_back(
          {word.substr(0, split), word.at(split) == '~', fill(word.substr(split + 1))});
    }
  }

  bool operator()(const Fields& event) const {
    return has_type(event) && std::ranges::all_of(terms_, [&](const Term& term) {
             const std::string value = event[term.field];
             return term.is_containment ? value.find(term.value) != std::string::npos
                                        : value == term.value;
           });
  }

  // The values wanted, then those of the last few events of the type.
  std::string explain() const {
    constexpr size_t kShownEvents = 6;
    std::string text = "\n  wanted:";
    for (const Term& term : terms_) text += shown(term.field, term.value);
    std::vector<Fields> similar;
    std::ranges::copy_if(transcript_.events, std::back_inserter(similar),
                         [&](const Fields& event) { return has_type(event); });
    for (size_t i = similar.size() - std::min(similar.size(), kShownEvents); i < similar.size();
         ++i) {
      text += "\n  event " + similar[i]["evt.num"] + ":";
      for (const Term& term : terms_) text += shown(term.field, similar[i][term.field]);
    }
    return text;
  }

 private:
  static std::string shown(const std::string& field, const std::string& value) {
    constexpr size_t kShownBytes = 120;
    return " " + field + "=" + ::testing::PrintToString(value.substr(0, kShownBytes));
  }

  bool has_type(const Fields& event) const { return type_ == "*" || event["raw.type"] == type_; }

  std::string fill(const std::string& value) const {
    const size_t start = value.find('$');
    if (start == std::string::npos) return value;
    const size_t end =
        std::min(value.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", start + 1), value.size());
    const auto note = transcript_.notes.find(value.substr(start + 1, end - start - 1));
    if (note == transcript_.notes.end()) {
      ADD_FAILURE() << "the scenario noted nothing for " << value;
      return value;
    }
    return value.substr(0, start) + note->second + fill(value.substr(end));
  }

  const Transcript& transcript_;
  std::string type_;
  std::vector<Term> terms_;
};

std::vector<FieldRef> fields_for_every_event() {
  std::vector<FieldRef> refs;
  for (const Field& field : all_fields()) {
    if (field.read == nullptr) continue;
    if (const Result<FieldRef> ref = parse_field(field.name)) refs.push_back(*ref);
  }
  for (const char* name : {"proc.aname[2]", "proc.apid[2]", "proc.env[COLOUR]"}) {
    refs.push_back(parse_field(name).value());
  }
  return refs;
}

}  // namespace

Fields::Fields(const Observation& observation) {
  static const std::vector<FieldRef> kFields = fields_for_every_event();
  const auto keep = [&](const FieldRef& ref) {
    append_text(values_[ref.spelling], printed_value(ref, observation));
  };
  std::ranges::for_each(kFields, keep);
  const Event& event = *observation.event;
  for (const Param& param : describe(event.type).params) {
    keep(parse_field("evt.arg." + std::string(param.name)).value());
  }

  values_["raw.type"] = describe(event.type).name;
  values_["raw.time_ns"] = std::to_string(event.time_ns);
  values_["raw.is_32_bit"] = event.is_32_bit ? "true" : "false";
  values_["raw.is_io_uring"] = event.is_io_uring ? "true" : "false";
  values_["raw.is_outside_root"] = event.fd.is_outside_root ? "true" : "false";
  for (size_t i = 0; i < event.args.size(); ++i) {
    values_["raw.arg" + std::to_string(i)] = std::to_string(event.args[i]);
  }
  if (event.image != nullptr) {
    values_["raw.arguments"] = event.image->arguments;
    values_["raw.arguments_bytes"] = std::to_string(event.image->arguments_bytes);
    values_["raw.environment"] = event.image->environment;
    values_["raw.environment_bytes"] = std::to_string(event.image->environment_bytes);
  }
}

std::string Fields::operator[](std::string_view name) const {
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (!values_.empty() && !name.starts_with("evt.arg.") && !name.starts_with("raw.")) {
    ADD_FAILURE() << "no field " << name;
  }
  return "<NA>";
}

void Transcript::expect(std::initializer_list<std::string_view> patterns, Where where) const {
  auto next = events.begin();
  for (const std::string_view text : patterns) {
    const Pattern pattern(text, *this);
    if (const auto found = std::find_if(next, events.end(), pattern); found != events.end()) {
      next = found + 1;
    } else {
      ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line()))
          << (count(text) > 0 ? "out of order: " : "no event: ") << text << pattern.explain();
    }
  }
}

Fields Transcript::one(std::string_view text, Where where) const {
  const Pattern pattern(text, *this);
  const size_t matches = count(text);
  if (matches == 1) return *std::ranges::find_if(events, pattern);
  ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line()))
      << matches << " events rather than one: " << text << pattern.explain();
  return {};
}

size_t Transcript::count(std::string_view text) const {
  return std::ranges::count_if(events, Pattern(text, *this));
}

}  // namespace saker::testing
