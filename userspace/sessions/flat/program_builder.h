#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "event/process.h"
#include "sessions/flat/given_values.h"

namespace saker::flat {

// What a flat event says of the program that one process runs.
struct Program {
  std::optional<int64_t> pid;
  std::optional<std::string_view> name;
  std::optional<std::string_view> exe;
  std::optional<std::string_view> exepath;
  std::optional<std::string_view> cmdline;
  std::optional<std::string_view> args;
  std::span<const Value> argv;

  bool is_described() const { return name || exe || exepath || cmdline || args || !argv.empty(); }
};

// The event's own process, then its parent and so on, as far as anything was given.
void gather_programs(const GivenValues& given, std::vector<Program>& programs);

// The kernel's name for a process that runs this program.
std::string_view name_of(const Program& program);

// Whether what is said could be true of this image.
bool agrees_with(const Program& program, const Image& image);

ImageInfo image_of(const Program& program, Arena& arena);

// Adds the environment and the facts about the executable.
void add_image_details(const GivenValues& given, Arena& arena, ImageInfo& image);

}  // namespace saker::flat
