#include "event/container_output.h"

namespace saker {

void add_container_fields(std::vector<OutputField>& fields, const Observation& observation) {
  static const std::vector<FieldRef> kNames = [] {
    std::vector<FieldRef> names;
    for (const auto& [label, name] : kContainerOutputs) {
      names.push_back(parse_field(name).value());
    }
    return names;
  }();
  for (const FieldRef& name : kNames) {
    const Value value = read_field(name, observation);
    if (value.is_missing()) continue;
    std::string json;
    append_json(json, value);
    if (&name == &kNames.front() && json == R"("host")") return;
    fields.emplace_back(name.spelling).json = std::move(json);
  }
}

}  // namespace saker
