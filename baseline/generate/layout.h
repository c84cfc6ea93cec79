#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "baseline/facts/wording.h"

// Which directories may be granted whole, and what needs protection inside them. A path here is
// absolute, or starts with one of these two. It is unescaped, and a NUL in it is our own wildcard.
namespace saker::baseline::generate {

using wording::kHome;
using wording::kWorkspace;
inline constexpr char kAnyText = '\0';

// A sensitive place that stays closed inside a granted tree.
struct Guard {
  std::string entry;       // as a policy spells it
  bool is_secret = false;  // not even to be read
  std::string_view why;

  bool covers(std::string_view path) const;
};

class Layout {
 public:
  Layout();

  void add_home(const std::string& home);
  void guard_home(const std::string& home);
  void add_wall(const std::string& directory);  // and those above it

  // A wall holds things that have nothing to do with each other, or secrets. No entry covers one.
  bool is_wall(std::string_view path) const;
  // It is, or lies in, a place for credentials. All such paths are walls.
  bool is_secret(std::string_view path) const;
  // The walls in a home that programs make when they are missing, such as ~/.cache.
  bool is_shelf(std::string_view path) const;
  // The directory that one tool keeps for itself and that holds `path`: ~/.npm, ~/.cache/pip, a
  // repository's .git. Empty if there is none.
  std::string_view tool_directory_above(std::string_view path) const;

  const std::vector<Guard>& guards() const { return guards_; }

 private:
  std::string_view home_of(std::string_view path) const;

  std::set<std::string, std::less<>> homes_;
  std::set<std::string, std::less<>> walls_;
  std::vector<Guard> guards_;
};

// Of every Linux system: /, /etc, /var/lib, /home/NAME.
bool is_system_wall(std::string_view path);

// The tree of installed software or kernel state that a read of `path` asks for, or empty.
std::string_view system_tree_of(std::string_view path);
// Narrower than is_installed: /opt holds unrelated applications, so it is a wall.
bool is_system_software(std::string_view path);
bool is_harmless_device(std::string_view path);

// The directory around `path` that a session can have a private one of, or empty.
std::string_view scratch_of(std::string_view path);

// Whether a policy can name just this, without a character that acts as a wildcard or a variable.
bool can_be_written(std::string_view path);

}  // namespace saker::baseline::generate
