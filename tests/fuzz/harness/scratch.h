#pragma once

#include "tests/fuzz/harness/parser.h"

namespace saker::fuzz {

// A path in the one directory in which parsers may write.
std::string scratch(Text name = {});
std::string write_scratch(Text name, Text content);  // returns the path
void remove_scratch(Text name);

// An input may name any path or address. From now on this process can open no socket and send no
// signal, and where there is Landlock it reaches only its own files and those `writable`.
void confine(const Texts& writable);

}  // namespace saker::fuzz
