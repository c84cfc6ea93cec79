#include "event/fields/process_text.h"

#include "event/byte_vector.h"
#include "event/fields/rows.h"

namespace saker::fields {
namespace {

// `prefix`, then the NUL-terminated `words` with spaces between them.
std::string_view spaced(Arena& arena, std::string_view prefix, std::string_view words) {
  if (words.ends_with('\0')) words.remove_suffix(1);
  const std::span<char> text = arena.allocate<char>(prefix.size() + words.size());
  copy_with_spaces_for_nuls(words, text.data() + prefix.copy(text.data(), prefix.size()));
  return {text.data(), text.size()};
}

std::string_view after_program(const Image& image) {
  std::string_view words = image.arguments;
  take_until(words, '\0');
  return words;
}

}  // namespace

Value task_name(const Task& task) { return unless_empty(task.thread.name); }

Value task_exe(const Task& task) {
  if (!task.process.image) return {};
  std::string_view words = task.process.image->arguments;
  return take_until(words, '\0');
}

Value task_exepath(const Task& task) {
  return task.process.image ? unless_empty(task.process.image->path) : Value();
}

Value task_args(const Task& task) {
  return task.process.image ? Value(spaced(task.arena, {}, after_program(*task.process.image)))
                            : Value();
}

Value task_cmdline(const Task& task) {
  const std::string_view words = task.process.image ? after_program(*task.process.image) : "";
  if (words.empty()) return task_name(task);
  return spaced(task.arena, concat(task.arena, {task.thread.name, " "}), words);
}

Value task_env(const Task& task) {
  return task.process.image ? Value(spaced(task.arena, {}, task.process.image->environment))
                            : Value();
}

ValueList split_arguments(Arena& arena, const Image& image) {
  std::string_view words = image.arguments;
  const std::span<Value> values = arena.allocate<Value>(std::ranges::count(words, '\0') + 1);
  size_t count = 0;
  while (!words.empty()) values[count++] = take_until(words, '\0');
  return list_of(values.first(count));
}

std::string_view find_variable(const Image& image, std::string_view name) {
  for (std::string_view variables = image.environment; !variables.empty();) {
    std::string_view value = take_until(variables, '\0');
    if (take_until(value, '=') != name) continue;
    value.remove_prefix(std::min(value.size(), value.find_first_not_of(' ')));
    return value.substr(0, value.find_last_not_of(' ') + 1);
  }
  return "";
}

}  // namespace saker::fields
