#include "outputs/settings.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "sys/escape.h"
#include "sys/files.h"

namespace saker::outputs {
namespace {

constexpr size_t kMaxSecretBytes = size_t{64} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

constexpr std::string_view kSinkTypeNames[] = {"stdout",     "file",   "syslog",
                                               "webhook",    "splunk", "elasticsearch",
                                               "opensearch", "otlp",   "kafka"};
static_assert(std::size(kSinkTypeNames) == static_cast<size_t>(SinkType::kKafka) + 1);

Result<std::string> credential_in(std::string_view text, const std::string& place) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  while (text.ends_with('\n') || text.ends_with('\r')) text.remove_suffix(1);
  if (text.empty()) return fail("{} is empty; put the credential in it", place);
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == '\x7f'; })) {
    return fail(
        "{} has several lines or a control character; it must hold only the credential, as one "
        "line of UTF-8",
        place);
  }
  return std::string(text);
}

}  // namespace

std::string_view name_of(SinkType type) { return kSinkTypeNames[static_cast<size_t>(type)]; }

Result<std::string> Secret::read() const {
  if (!file.empty()) {
    // A pipe or a terminal could hold up a reload or a stop for ever.
    struct stat status{};
    if (stat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      return fail("{} is not a regular file; save the credential in one", for_terminal(file));
    }
    SAKER_LET(text, read_file(file, kMaxSecretBytes));
    return credential_in(text, for_terminal(file));
  }
  if (variable.empty()) return fail("no credential is set; name its file or its variable");
  const std::string place = "the environment variable " + for_terminal(variable);
  const char* const text = getenv(variable.c_str());
  if (text == nullptr) {
    return fail("{} is not set; set it for Saker (sudo drops most variables), or use a file",
                place);
  }
  return credential_in(text, place);
}

}  // namespace saker::outputs
