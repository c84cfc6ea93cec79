#include "event/process.h"

#include <utility>

namespace saker {

Process::~Process() {
  std::shared_ptr<Process> ancestor = std::move(parent);
  while (ancestor.use_count() == 1) ancestor = std::exchange(ancestor->parent, nullptr);
}

}  // namespace saker
