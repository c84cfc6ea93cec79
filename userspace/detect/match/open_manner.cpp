#include "detect/match/open_manner.h"

#include "event/file_call.h"

namespace saker::detect {
namespace {

// Descriptors from this one up are one manner.
constexpr int64_t kOrdinaryFd = 3;

// `manner_of` must hold all that their readers look at. Leaving one out costs only time.
constexpr auto kMannerFields = std::to_array<std::string_view>(
    {"evt.is_open_read", "evt.is_open_write", "evt.is_open_create", "evt.is_io_uring", "evt.failed",
     "evt.res", "fd.type", "fd.typechar", "fd.is_upper_layer", "fd.is_lower_layer"});

}  // namespace

std::optional<OpenManner> manner_of(const Observation& observation) {
  const Event& event = *observation.event;
  if (!is_open(event.type) || observation.given != nullptr) return std::nullopt;
  const auto flags = static_cast<uint64_t>(open_flags(event));
  if (flags > UINT32_MAX || event.result < INT16_MIN || event.fd.number < -1) return std::nullopt;
  uint64_t bits = flags;
  const auto add = [&bits](unsigned width, auto value) {
    bits = bits << width | static_cast<uint64_t>(value);
  };
  add(16, std::min(event.result, kOrdinaryFd) - INT16_MIN);
  add(3, std::min<int64_t>(event.fd.number, kOrdinaryFd) + 1);
  add(2, event.fd.layer);
  add(1, event.fd.kind != FdKind::kNone);
  add(1, event.fd.was_created);
  add(1, event.has_result);
  add(1, event.is_io_uring);
  return OpenManner{bits};
}

bool is_decided_by_manner(const Predicate& predicate) {
  const Operand& left = *predicate.left;
  if (left.kind != TermKind::kField || predicate.right != nullptr) return false;
  if (left.is_field("evt.arg")) return left.field.argument.key == "flags";
  if (left.is_field("fd.num") || left.is_field("evt.rawres")) {
    return std::ranges::all_of(predicate.constants, [](const Constant& constant) {
      return constant.integer < kOrdinaryFd;
    });
  }
  return std::ranges::find(kMannerFields, left.field.field->name) != kMannerFields.end();
}

}  // namespace saker::detect
