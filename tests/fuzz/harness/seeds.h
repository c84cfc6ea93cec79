#pragma once

#include "tests/fuzz/harness/parser.h"

// Paths are those of the checkout, and a folder stands for the files in it and below, by name.
namespace saker::fuzz {

Texts contents_of(const Texts& paths);

// The different string literals of C++ sources, with neighbours joined as the compiler joins them.
Texts literals_in(const Texts& paths, Text containing = {});

// The blocks of that language in Markdown pages.
Texts examples_in(const Texts& paths, Text language);

Texts operator+(Texts first, const Texts& second);

}  // namespace saker::fuzz
