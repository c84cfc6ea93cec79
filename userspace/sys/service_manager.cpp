#include "sys/service_manager.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "sys/handles.h"
#include "sys/log.h"
#include "sys/result.h"

namespace saker {
namespace {

constexpr int kBeatsPerTimeout = 4;

std::string trusted_variable(const char* name) {
  const char* const value = secure_getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

ServiceManager::ServiceManager() : socket_(trusted_variable("NOTIFY_SOCKET")) {
  if (socket_.starts_with('@')) socket_[0] = '\0';
  const std::string watched = trusted_variable("WATCHDOG_PID");
  const std::chrono::microseconds timeout(
      std::strtoll(trusted_variable("WATCHDOG_USEC").c_str(), nullptr, 10));
  if (timeout.count() > 0 && (watched.empty() || watched == std::to_string(getpid()))) {
    watchdog_period_ = timeout / kBeatsPerTimeout;
  }
}

void ServiceManager::notify(std::string_view state) const {
  if (socket_.empty()) return;
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t length = socket_.copy(address.sun_path, sizeof address.sun_path);
  const UniqueFd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (sendto(sender.get(), state.data(), state.size(), MSG_NOSIGNAL,
             reinterpret_cast<const sockaddr*>(&address),
             static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) < 0) {
    const int code = errno;
    log::warning("{}", fail_system(code, "cannot notify the service manager").value().message);
  }
}

}  // namespace saker
