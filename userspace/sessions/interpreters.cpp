#include "sessions/interpreters.h"

#include "event/arena_text.h"

namespace saker {
namespace {

// Each list is separated by spaces.
struct Interpreter {
  std::string_view names;           // without a version
  std::string_view inline_letters;  // short options after which no script follows
  std::string_view value_letters;   // short options that take a value
  std::string_view value_options;   // long ones that do
  std::string_view subcommands;     // words that may come before the script
};

constexpr Interpreter kInterpreters[] = {
    {"sh ash bash dash ksh mksh zsh csh tcsh fish", "cs", "oO", "--rcfile --init-file", ""},
    {"python pypy", "cm", "WX", "", ""},
    {"perl", "eE", "IMm", "", ""},
    {"ruby", "e", "Ir", "", ""},
    {"node nodejs", "ep", "r", "--require --import --loader", ""},
    {"deno bun", "e", "", "", "run"},
    {"php", "r", "cd", "", ""},
    {"lua luajit", "e", "l", "", ""},
    {"tclsh Rscript pwsh java", "", "", "-cp -classpath", ""},
    {"ld-linux-x86-64.so ld-linux-aarch64.so ld-linux.so", "", "", "--library-path --preload", ""},
};

const Interpreter* find_interpreter(std::string_view path) {
  std::string_view name = filename_of(path);
  name = name.substr(0, name.find_last_not_of("0123456789.") + 1);
  for (const Interpreter& interpreter : kInterpreters) {
    if (lists(interpreter.names, name)) return &interpreter;
  }
  return nullptr;
}

}  // namespace

bool lists(std::string_view list, std::string_view word) {
  if (word.empty() || word.find(' ') != std::string_view::npos) return false;
  for (size_t at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

bool is_shell(std::string_view path) { return lists(kInterpreters[0].names, filename_of(path)); }

std::string_view shell_script(std::string_view arguments) {
  if (!is_shell(take_until(arguments, '\0'))) return {};
  bool has_script = false;
  while (!arguments.empty()) {
    const std::string_view word = take_until(arguments, '\0');
    if (!word.starts_with('-')) return has_script ? word : std::string_view();
    if (word.starts_with("--")) continue;
    has_script = has_script || word.find('c') != std::string_view::npos;
    if (word.ends_with('o') || word.ends_with('O')) take_until(arguments, '\0');
  }
  return {};
}

std::string_view script_argument(std::string_view executable, std::string_view arguments) {
  std::string_view program = take_until(arguments, '\0');
  if (filename_of(executable) != "busybox") {
    program = executable;
  } else if (filename_of(program) == "busybox") {
    program = take_until(arguments, '\0');
  }
  const Interpreter* const interpreter = find_interpreter(program);
  while (interpreter != nullptr && !arguments.empty()) {
    const std::string_view word = take_until(arguments, '\0');
    if (word == "-") break;
    if (word == "--") return take_until(arguments, '\0');
    if (lists(interpreter->value_options, word)) {
      take_until(arguments, '\0');
    } else if (!word.starts_with('-')) {
      if (!lists(interpreter->subcommands, word)) return word;
    } else if (!word.starts_with("--")) {
      const size_t value_at = word.find_first_of(interpreter->value_letters);
      if (word.find_first_of(interpreter->inline_letters) < value_at) break;
      if (value_at == word.size() - 1) take_until(arguments, '\0');
    }
  }
  return {};
}

}  // namespace saker
