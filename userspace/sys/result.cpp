#include "sys/result.h"

#include <system_error>

namespace saker {

Failure fail_system(int code, std::string_view what, std::string_view remedy) {
  std::string message = fmt::format("{}: {}", what, std::generic_category().message(code));
  if (!remedy.empty()) message += fmt::format("; {}", remedy);
  return Failure(Error{.message = std::move(message), .code = code});
}

}  // namespace saker
