#pragma once

#include <vector>

#include "event/field.h"
#include "event/finding.h"

namespace saker {

// Adds the container's and the pod's names, which a rule's finding has too. None on the host.
void add_container_fields(std::vector<OutputField>& fields, const Observation& observation);

}  // namespace saker
