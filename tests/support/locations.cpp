#include "tests/support/locations.h"

namespace saker::testing {

std::filesystem::path source_directory() { return SAKER_SOURCE_DIR; }
std::filesystem::path build_directory() { return SAKER_BUILD_DIR; }
std::filesystem::path saker_program() { return build_directory() / "saker"; }
std::filesystem::path reference_data() { return source_directory().parent_path() / "shared/data"; }

}  // namespace saker::testing
