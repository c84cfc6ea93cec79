#pragma once

#include "tests/fuzz/harness/parser.h"

namespace saker::fuzz {

// A block as a piece of an input: a message of its header and its records, not compressed.
std::string block_piece(Text header, Text records);

// Writes the blocks, with the right numbers, sizes, hashes and signatures, as anyone with a key of
// their own could. It replaces the scratch directory `name`.
void forge_trail(const std::string& name, const Pieces& blocks);

}  // namespace saker::fuzz
