#pragma once

#include <string>
#include <string_view>

namespace saker {

// Standard output for a command that prints as it reads. When output can no longer be written
// there is no point in reading on, so it ends the program: quietly and with success if the reader
// has gone, as after `| head`, and otherwise with the error.
class StreamedOutput {
 public:
  StreamedOutput();
  StreamedOutput(const StreamedOutput&) = delete;
  StreamedOutput& operator=(const StreamedOutput&) = delete;
  ~StreamedOutput() { flush(); }

  // Append whole lines to it, then call `commit`.
  std::string& buffer() { return buffer_; }
  void commit();
  void flush();

  // One line on standard error, after all that came before it.
  void warn(std::string_view text);

 private:
  std::string buffer_;
};

}  // namespace saker
