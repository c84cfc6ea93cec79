#include "sessions/flat/program_builder.h"

#include "event/arena_text.h"

namespace saker::flat {
namespace {

using Text = std::string_view;

constexpr size_t kMaxGenerations = 1024;
constexpr size_t kMaxProcessNameBytes = 15;
constexpr Text kNul("\0", 1);

struct Attribute {
  Text suffix;
  std::optional<Text> Program::* member;
};

constexpr Attribute kAttributes[] = {
    {"name", &Program::name},       {"exe", &Program::exe},   {"exepath", &Program::exepath},
    {"cmdline", &Program::cmdline}, {"args", &Program::args}, {"pid", nullptr},
};

const Attribute* find_attribute(Text suffix) {
  const Attribute* const found = std::ranges::find(kAttributes, suffix, &Attribute::suffix);
  return found == std::end(kAttributes) ? nullptr : found;
}

void set(std::vector<Program>& programs, size_t generation, const Attribute& attribute,
         const Value& value) {
  if (generation > kMaxGenerations) return;
  if (programs.size() <= generation) programs.resize(generation + 1);
  if (const auto* pid = value.as<int64_t>()) programs[generation].pid = *pid;
  if (const auto* text = value.as<Text>()) programs[generation].*attribute.member = *text;
}

// A command line starts with the process's name, which may hold spaces.
Text first_word(const Program& program) {
  const Text line = program.cmdline.value_or("");
  const Text name = program.name.value_or("");
  const bool starts_with_name = !name.empty() && line.starts_with(name) &&
                                (line.size() == name.size() || line[name.size()] == ' ');
  return starts_with_name ? name : line.substr(0, line.find(' '));
}

// The arguments after the first, joined with spaces; empty when there are none.
std::optional<Text> joined_arguments(const Program& program) {
  if (program.args && !program.args->empty()) return program.args;
  if (!program.cmdline) return {};
  const size_t start = first_word(program).size();
  if (start == program.cmdline->size()) return {};
  return program.cmdline->substr(start + 1);
}

Text first_argument(const Program& program) {
  if (!program.argv.empty()) return *program.argv.front().as<Text>();
  if (program.exe) return *program.exe;
  if (program.cmdline) return first_word(program);
  return program.exepath ? *program.exepath : program.name.value_or("");
}

// Ends each word with a NUL. `starts_word` says whether the text after a space is a new one.
Text split_words(Arena& arena, Text text, bool (*starts_word)(Text)) {
  const std::span<char> words = arena.allocate<char>(text.size() + 1);
  for (size_t i = 0; i < text.size(); ++i) {
    words[i] = text[i] == ' ' && starts_word(text.substr(i + 1)) ? '\0' : text[i];
  }
  words.back() = '\0';
  return {words.data(), words.size()};
}

bool starts_variable(Text text) {
  const size_t end = text.find_first_of(" =");
  return end != Text::npos && end > 0 && text[end] == '=' && text.front() != '-';
}

Text bytes_from_hex(Arena& arena, Text hex) {
  const std::span<char> bytes = arena.allocate<char>(hex.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = parse_parameter({.kind = ParamKind::kHex}, hex.substr(2 * i, 2));
    if (!byte) return {};
    bytes[i] = static_cast<char>(*byte);
  }
  return {bytes.data(), bytes.size()};
}

}  // namespace

void gather_programs(const GivenValues& given, std::vector<Program>& programs) {
  constexpr Text kPrefix = "proc.";
  programs.assign(1, {.argv = given.list("proc.argv")});
  for (const auto& [ref, value] : given.fields().entries()) {
    if (!ref->field->name.starts_with(kPrefix)) continue;
    const Text name = ref->field->name.substr(kPrefix.size());
    const Attribute* const relative = find_attribute(name.substr(1));
    if (const Attribute* own = find_attribute(name)) {
      if (ref->argument.empty()) set(programs, 0, *own, value);
    } else if (relative != nullptr && (name.front() == 'p' || name.front() == 'a')) {
      size_t generation = ref->argument.index.value_or(1);
      for (const Value& element : value.elements()) set(programs, generation++, *relative, element);
    }
  }
}

Text name_of(const Program& program) {
  if (program.name) return *program.name;
  const Text path =
      program.cmdline ? first_word(program) : program.exepath.value_or(first_argument(program));
  return filename_of(path).substr(0, kMaxProcessNameBytes);
}

bool agrees_with(const Program& program, const Image& image) {
  if (!program.argv.empty() || (program.exepath && program.exepath != image.path)) return false;
  Text words = image.arguments;
  const Text exe = take_until(words, '\0');
  if (program.exe && program.exe != exe) return false;
  if (!program.cmdline && !program.args) return true;
  if (words.ends_with('\0')) words.remove_suffix(1);
  return std::ranges::equal(words, joined_arguments(program).value_or(""), {},
                            [](char c) { return c == '\0' ? ' ' : c; });
}

ImageInfo image_of(const Program& program, Arena& arena) {
  ImageInfo image;
  const Text exe = first_argument(program);
  image.path = program.exepath.value_or(exe.starts_with('/') ? exe : "");
  if (!program.argv.empty()) {
    image.arguments = concat(arena, {join(arena, program.argv, kNul), kNul});
  } else {
    const std::optional<Text> rest = joined_arguments(program);
    const auto always = [](Text /*text*/) { return true; };
    image.arguments = concat(arena, {exe, kNul, rest ? split_words(arena, *rest, always) : ""});
  }
  image.arguments_bytes = image.arguments.size();
  return image;
}

void add_image_details(const GivenValues& given, Arena& arena, ImageInfo& image) {
  if (const std::optional<Text> all = given.text("proc.env")) {
    image.environment = all->empty() ? "" : split_words(arena, *all, starts_variable);
  }
  const std::span<Value> variables = arena.allocate<Value>(given.fields().entries().size());
  size_t count = 0;
  for (const auto& [ref, value] : given.fields().entries()) {
    if (ref->field->name != "proc.env" || ref->argument.empty() || value.is_missing()) continue;
    variables[count++] = concat(arena, {ref->argument.key, "=", *value.as<Text>(), kNul});
  }
  image.environment = concat(arena, {join(arena, variables.first(count), ""), image.environment});
  image.environment_bytes = image.environment.size();
  given.take_number("proc.argv_bytes", image.arguments_bytes);
  given.take_number("proc.env_bytes", image.environment_bytes);
  image.sha256 = bytes_from_hex(arena, given.text("proc.exe_sha256").value_or(""));
  image.is_script = true;  // it may be one, so its path is checked for proc.code_written too
  Executable& file = image.file;
  given.take_number("proc.exe_ino", file.inode);
  given.take_number("proc.exe_ino.ctime", file.ctime_ns);
  given.take_number("proc.exe_ino.mtime", file.mtime_ns);
  file.is_writable = given.holds("proc.is_exe_writable");
  file.is_memfd = given.holds("proc.is_exe_from_memfd");
  if (given.holds("proc.is_exe_upper_layer")) file.layer = OverlayLayer::kUpper;
  if (given.holds("proc.is_exe_lower_layer")) file.layer = OverlayLayer::kLower;
}

}  // namespace saker::flat
