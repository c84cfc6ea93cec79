#pragma once

#include <fmt/core.h>

#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "tests/receivers/harness/stand_in_server.h"
#include "tests/support/running_program.h"

namespace saker::testing {

inline constexpr const char* kFinding = "Opened alert";

// Each open of a name that starts with `alert` is a finding, whether or not the file exists.
inline constexpr const char* kAlertRule = R"yaml(
- rule: Opened alert
  desc: A stand-in for something forbidden.
  condition: evt.type in (open, openat) and fd.nameraw startswith alert
  output: "%fd.nameraw by %proc.name"
  priority: WARNING
)yaml";

// For a shell: opens alert.FIRST to alert.LAST.
inline std::string alert_loop(size_t first, size_t last) {
  return fmt::format("i={}; while [ $i -le {} ]; do true <alert.$i; i=$((i+1)); done 2>/dev/null\n",
                     first, last);
}

// A webhook's receiver, which keeps the lines that it has accepted.
class Siem {
 public:
  StandInServer& server() { return server_; }
  std::string url() const { return server_.url() + "/in"; }

  // Once it has this many lines, it accepts no more and gives this answer.
  void fail_from(size_t lines, HttpAnswer answer) {
    const std::lock_guard lock(mutex_);
    limit_ = lines;
    fault_ = std::move(answer);
    faults_ = 0;
  }
  void recover() { fail_from(SIZE_MAX, {}); }
  bool await_fault() const {
    return eventually([this] {
      const std::lock_guard lock(mutex_);
      return faults_ > 0;
    });
  }

  std::vector<std::string> lines(const std::string& part = {}) const {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> found;
    for (const std::string& line : lines_) {
      if (line.find(part) != std::string::npos) found.push_back(line);
    }
    return found;
  }
  bool await(const std::string& part) const {
    return eventually([&] { return !lines(part).empty(); });
  }
  std::string last_header(const std::string& name) const {
    const std::lock_guard lock(mutex_);
    return last_.header(name);
  }

 private:
  HttpAnswer take(const HttpRequest& request) {
    const std::lock_guard lock(mutex_);
    last_.headers = request.headers;
    if (lines_.size() >= limit_) {
      ++faults_;
      return fault_;
    }
    std::istringstream body(request.body);
    for (std::string line; std::getline(body, line);) lines_.push_back(line);
    return {};
  }

  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
  HttpRequest last_;
  size_t limit_ = SIZE_MAX;
  HttpAnswer fault_;
  size_t faults_ = 0;
  StandInServer server_{[this](const HttpRequest& request) { return take(request); }};
};

}  // namespace saker::testing
