#include "tests/support/temp_directory.h"

#include <cstdlib>
#include <fstream>
#include <system_error>

namespace saker::testing {

TempDirectory::TempDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "saker-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  path_ = std::filesystem::canonical(name);
}

TempDirectory::~TempDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDirectory::write(std::string_view name, std::string_view content) const {
  const std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace saker::testing
