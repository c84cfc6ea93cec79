// embed_rules DIRECTORY OUTPUT FUNCTION: writes the source of a function like shipped_files() for
// the YAML files in a directory, which is given relative to the project.

#include <cstdio>
#include <fstream>

#include "detect/source/diagnostics.h"
#include "detect/source/packed_tree.h"

namespace saker::detect {
namespace {

std::string as_string_view(std::string_view bytes) {
  std::string code = "{\"";
  for (const char c : bytes) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    code += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return code + fmt::format("\", {}}}", bytes.size());
}

Result<> embed(const std::string& directory, const std::string& output, std::string_view function) {
  SAKER_LET(sources, read_sources(directory));
  std::string rows;
  for (SourceFile& source : sources) {
    YamlFile file{std::move(source)};
    Diagnostics diagnostics;
    parse_yaml(file, diagnostics);
    if (const Problem* error = diagnostics.first_error()) return fail("{}", one_line(*error));
    rows += fmt::format("{{{},\n{},\n{}}},\n", as_string_view(file.source.name),
                        as_string_view(file.source.text), as_string_view(pack_tree(file)));
  }
  std::ofstream out(output);
  out << "#include \"detect/source/shipped_files.h\"\n"
         "std::span<const saker::detect::ShippedFile> saker::detect::"
      << function
      << "() {\n"
         "static constexpr ShippedFile kFiles[] = {\n"
      << rows << "};\nreturn kFiles;\n}\n";
  if (!out.flush()) return fail("cannot write {}", output);
  return {};
}

}  // namespace
}  // namespace saker::detect

int main(int argc, char** argv) {
  const saker::Result<> result = argc == 4
                                     ? saker::detect::embed(argv[1], argv[2], argv[3])
                                     : saker::fail("usage: embed_rules DIRECTORY OUTPUT FUNCTION");
  if (!result) fmt::print(stderr, "{}\n", result.error().message);
  return result ? 0 : 1;
}
