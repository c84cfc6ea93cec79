#pragma once

#include <string>
#include <string_view>

#include "detect/source/yaml_tree.h"

namespace saker::detect {

// A file's documents as bytes, without the rules' tests.
std::string pack_tree(const YamlFile& file);

// Fills `nodes` and `documents`. The bytes are trusted: they must come from this build's pack_tree.
void unpack_tree(std::string_view packed, YamlFile& file);

}  // namespace saker::detect
