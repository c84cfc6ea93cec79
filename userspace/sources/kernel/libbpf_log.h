#pragma once

#include <string>

namespace saker {

// While it lives, keeps libbpf's warnings on this thread off standard error, to explain a failure
// in one line. With SAKER_BPF_LOG set, they are printed as well, the verifier's log among them.
class LibbpfLog {
 public:
  LibbpfLog();
  LibbpfLog(const LibbpfLog&) = delete;
  LibbpfLog& operator=(const LibbpfLog&) = delete;
  ~LibbpfLog();

  // The verifier's complaint if there was one, or else the system's text for the error.
  std::string reason(int code) const;

 private:
  std::string text_;
};

}  // namespace saker
