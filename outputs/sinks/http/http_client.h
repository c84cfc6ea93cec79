#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include "outputs/settings.h"
#include "outputs/sinks/http/address.h"
#include "outputs/sinks/http/request_headers.h"

namespace saker::outputs {

inline constexpr int kOk = 200;
inline constexpr int kNoContent = 204;
inline constexpr int kBadRequest = 400;
inline constexpr int kUnauthorized = 401;
inline constexpr int kForbidden = 403;
inline constexpr int kNotFound = 404;
inline constexpr int kMethodNotAllowed = 405;
inline constexpr int kConflict = 409;
inline constexpr int kTooLarge = 413;
inline constexpr int kUnsupportedType = 415;
inline constexpr int kUnprocessable = 422;
inline constexpr int kTooManyRequests = 429;
inline constexpr int kServerError = 500;

inline bool is_success(int64_t status) { return status / 100 == 2; }

struct Response {
  static constexpr size_t kMaxBytes = size_t{4} << 20;

  int status = 0;
  std::string content_type;
  std::string body;  // its first kMaxBytes
  std::string location;
  std::chrono::milliseconds retry_after{0};
};

// POST requests to one address, over a kept connection. It follows no redirect.
class HttpClient {
 public:
  HttpClient(const SinkSettings& settings, Address address, RequestHeaders headers);
  virtual ~HttpClient();

  const Address& address() const { return address_; }
  std::chrono::milliseconds timeout() const { return timeout_; }

  // An error, with its remedy, if no answer came. The fuzzer overrides it.
  virtual Result<Response> post(const std::string& path, std::string_view body,
                                const std::stop_token& stop);
  void disconnect();

  std::string quote(std::string_view words) const { return headers_.quote(words); }
  // "ORIGIN answered STATUS (WORDS); REMEDY". Without a remedy, it is the status's usual one.
  std::string explain(const Response& response, std::string_view words,
                      std::string_view remedy = {}) const;

 private:
  class Connection;

  Address address_;
  RequestHeaders headers_;
  TlsSettings tls_;
  std::chrono::milliseconds timeout_;
  std::unique_ptr<Connection> connection_;
};

}  // namespace saker::outputs
