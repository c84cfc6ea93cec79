#include "detect/match/operand_reader.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

namespace saker::detect {
namespace {

// Keeps its memory between events.
std::string& scratch_text() {
  thread_local std::string text;
  text.clear();
  return text;
}

std::string_view text_of(const Value& value) {
  const auto* text = value.as<std::string_view>();
  return text != nullptr ? *text : std::string_view();
}

Value transform_one(Transformer transformer, const Value& value, Arena& arena) {
  if (value.as<std::string_view>() == nullptr) return {};
  const std::string_view text = text_of(value);
  if (transformer == Transformer::kLen) return static_cast<int64_t>(text.size());
  if (transformer == Transformer::kBasename) return text.substr(text.rfind('/') + 1);
  if (transformer == Transformer::kB64) {
    std::string& decoded = scratch_text();
    if (!absl::Base64Unescape({text.data(), text.size()}, &decoded)) return {};
    return arena.copy(decoded);
  }
  const std::span<char> out = arena.allocate<char>(text.size());
  std::ranges::transform(
      text, out.begin(),
      transformer == Transformer::kTolower ? absl::ascii_tolower : absl::ascii_toupper);
  return std::string_view(out.data(), out.size());
}

Value transform_each(Transformer transformer, const Value& value, Arena& arena) {
  if (value.as<ValueList>() == nullptr) return transform_one(transformer, value, arena);
  const std::span<Value> out = arena.allocate<Value>(value.elements().size());
  for (size_t i = 0; i < out.size(); ++i) {
    out[i] = transform_one(transformer, value.elements()[i], arena);
    if (out[i].is_missing()) return {};
  }
  return ValueList{out.data(), out.size()};
}

Value join(std::string_view separator, std::span<const Value> parts, Arena& arena) {
  std::string& text = scratch_text();
  for (const Value& part : parts) {
    if (&part != parts.data()) text += separator;
    append_text(text, part);
  }
  return arena.copy(text);
}

// Calls `found(letter, value)` for each short option before the first operand. An unknown letter
// is "?". The value is absent when the option takes none, and empty when it lacks one.
void scan_options(std::span<const Value> words, std::string_view options, const auto& found) {
  for (size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = text_of(words[at]);
    if (word.size() < 2 || word[0] != '-' || word == "--") return;
    if (word[1] == '-') continue;
    for (size_t i = 1; i < word.size(); ++i) {
      const size_t place = word[i] == ':' ? std::string_view::npos : options.find(word[i]);
      if (place == std::string_view::npos) {
        found("?", std::nullopt);
      } else if (!options.substr(place + 1).starts_with(':')) {
        found(word.substr(i, 1), std::nullopt);
      } else {
        const bool is_apart = i + 1 == word.size() && at + 1 < words.size();
        found(word.substr(i, 1), is_apart ? text_of(words[++at]) : word.substr(i + 1));
        break;
      }
    }
  }
}

Value get_options(const Operand& call, std::span<const Value> words, std::string_view options,
                  Arena& arena) {
  using Found = std::optional<std::string_view>;
  const Operand& list = *call.children.front();
  const bool starts_with_program = list.is_field("proc.argv") || list.is_field("session.command");
  if (starts_with_program && !words.empty()) words = words.subspan(1);
  Value last;
  size_t count = 0;
  scan_options(words, options, [&](std::string_view letter, Found value) {
    count += value ? 2 : 1;
    if (letter[0] == call.option) last = value.value_or(letter);
  });
  if (call.option) return last;
  const std::span<Value> out = arena.allocate<Value>(count);
  count = 0;
  scan_options(words, options, [&](std::string_view letter, Found value) {
    out[count++] = letter;
    if (value) out[count++] = *value;
  });
  return count == 0 ? Value() : ValueList{out.data(), count};
}

}  // namespace

// A task's stamp lasts while its session makes only plain calls. That spares each open of a
// compiler a search of its long command line. Lane 0 is for all other events.
size_t OperandReader::lane_for(const Observation& observation, uint64_t now) {
  const Event& event = *observation.event;
  PlainRun& run = runs_[static_cast<size_t>(event.session) % runs_.size()];
  const bool is_plain = is_syscall(event.type) && event.process == nullptr &&
                        event.thread == nullptr && event.image == nullptr &&
                        observation.thread != nullptr && observation.given == nullptr;
  if (!is_plain) {
    run.session = nullptr;
    tasks_[0].stamp = now;
    return 0;
  }
  if (run.session != observation.session || run.next_number != event.number) {
    run = {.session = observation.session, .first_stamp = now};
  }
  run.next_number = event.number + 1;
  const auto is_current = [&](const Task& task) {
    return task.thread == observation.thread && task.stamp >= run.first_stamp;
  };
  if (is_current(tasks_[lanes_.front()])) return lanes_.front();
  const auto known = std::ranges::find_if(tasks_, is_current);
  if (known != tasks_.end()) return known - tasks_.begin();
  last_taken_lane_ = 1 + last_taken_lane_ % (kLanes - 1);
  tasks_[last_taken_lane_] = {observation.thread, now};
  return last_taken_lane_;
}

void OperandReader::begin(const Observation& observation) {
  const uint64_t now = stamps_.back() + 1;
  lanes_.front() = lane_for(observation, now);
  stamps_ = {tasks_[lanes_.front()].stamp, now, now};
  observation_ = observation;
}

Value OperandReader::compute(const Operand& operand) {
  if (operand.kind == TermKind::kLiteral) return std::string_view(operand.literal);
  Arena& arena = *observation_.arena;
  const std::span<Value> in = arena.allocate<Value>(operand.children.size());
  for (size_t i = 0; i < in.size(); ++i) {
    in[i] = read(*operand.children[i]);
    if (in[i].is_missing()) return {};
  }
  if (operand.kind == TermKind::kList) return ValueList{in.data(), in.size()};
  switch (operand.transformer) {
    case Transformer::kLen:
      if (operand.children[0]->shape == FieldShape::kList) {
        return static_cast<int64_t>(in[0].elements().size());
      }
      [[fallthrough]];
    case Transformer::kTolower:
    case Transformer::kToupper:
    case Transformer::kB64:
    case Transformer::kBasename:
      return transform_each(operand.transformer, in[0], arena);
    case Transformer::kJoin:
      return join(text_of(in[0]), in[1].elements(), arena);
    case Transformer::kConcat:
      return join("", in, arena);
    case Transformer::kGetopt:
      return get_options(operand, in[0].elements(), text_of(in[1]), arena);
  }
  return {};
}

}  // namespace saker::detect
