#include "outputs/sinks/http/address.h"

#include <memory>

#include "event/loopback.h"
#include "sys/libcurl.h"

namespace saker::outputs {

Result<Address> Address::parse(const std::string& url) {
  SAKER_LET(curl, Libcurl::load());
  const std::unique_ptr<CURLU, decltype(curl->url_cleanup)> parts(curl->url(), curl->url_cleanup);
  const auto part = [&](CURLUPart which, unsigned flags = 0) {
    char* text = nullptr;
    curl->url_get(parts.get(), which, &text, flags);
    std::string copy = text == nullptr ? "" : text;
    curl->free(text);
    return copy;
  };
  const bool is_valid = url.find('\0') == std::string::npos &&
                        curl->url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = part(CURLUPART_SCHEME);
  if (!is_valid || (scheme != "http" && scheme != "https")) {
    return fail("url is not an HTTP address; write it as https://HOST[:PORT][/PATH]");
  }
  const auto after = [](char mark, const std::string& text) {
    return text.empty() ? "" : mark + text;
  };
  const std::string host = part(CURLUPART_HOST);
  return Address{.origin = scheme + "://" + host + after(':', part(CURLUPART_PORT)),
                 .path = part(CURLUPART_PATH),
                 .query = after('?', part(CURLUPART_QUERY)),
                 .user = part(CURLUPART_USER, CURLU_URLDECODE),
                 .password = part(CURLUPART_PASSWORD, CURLU_URLDECODE),
                 .is_loopback = is_loopback_host(host)};
}

std::string Address::path_ending_in(std::string_view ending) const {
  std::string whole = path.substr(0, path.find_last_not_of('/') + 1);
  if (!whole.ends_with(ending)) whole += ending;
  return whole;
}

}  // namespace saker::outputs
