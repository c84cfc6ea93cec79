#pragma once

#include <filesystem>

namespace saker::testing {

std::filesystem::path source_directory();
std::filesystem::path build_directory();
std::filesystem::path saker_program();

// Other people's data, kept beside the checkout. Tests that need it skip when it is absent.
std::filesystem::path reference_data();

}  // namespace saker::testing
