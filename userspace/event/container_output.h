#pragma once

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "event/field.h"
#include "event/finding.h"

namespace saker {

// What Falco appends to a rule's output: each label and its field, with the container's id first.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kContainerOutputs = {{
    {" container_id=", "container.id"},
    {" container_name=", "container.name"},
    {" container_image_repository=", "container.image.repository"},
    {" container_image_tag=", "container.image.tag"},
    {" k8s_pod_name=", "k8s.pod.name"},
    {" k8s_ns_name=", "k8s.ns.name"},
}};

// Adds those fields to a finding that no rule made. None on the host.
void add_container_fields(std::vector<OutputField>& fields, const Observation& observation);

}  // namespace saker
