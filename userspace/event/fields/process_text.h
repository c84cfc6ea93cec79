#pragma once

#include <string_view>

#include "event/observation.h"
#include "event/value.h"

// The texts that describe a process, for its own fields and for those of its relatives.
namespace saker::fields {

struct Task {
  const Process& process;
  const Thread& thread;
  Arena& arena;
};

Value task_name(const Task& task);
Value task_exe(const Task& task);
Value task_exepath(const Task& task);
Value task_args(const Task& task);
Value task_cmdline(const Task& task);
Value task_env(const Task& task);

ValueList split_arguments(Arena& arena, const Image& image);

// Empty when the variable is not set.
std::string_view find_variable(const Image& image, std::string_view name);

}  // namespace saker::fields
