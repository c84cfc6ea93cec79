#pragma once

#include <map>
#include <string>
#include <vector>

#include "detect/compile/operand.h"
#include "event/finding.h"

namespace saker::detect {

class OperandReader;

// A rule's `output`, with the container fields that Falco appends.
class OutputFormat {
 public:
  // Adds what it finds to `problems`. After an error the format is incomplete.
  OutputFormat(const MappedText& text, OperandTable& operands, std::vector<Problem>& problems);

  // Sets the finding's message and output fields.
  void fill(Finding& finding, OperandReader& reader) const;
  bool reads_data() const { return reads_data_; }

 private:
  struct Piece {
    std::string text;
    const Operand* operand = nullptr;  // follows the text
    size_t width = 0;
  };

  size_t take_token(const MappedText& text, size_t at, OperandTable& operands,
                    std::vector<Problem>& problems);
  void add(const Operand& operand, size_t width);

  std::vector<Piece> pieces_;
  std::map<std::string_view, const Operand*> fields_;  // evt.time has no operand
  bool reads_data_ = false;
};

}  // namespace saker::detect
