#include "tests/fuzz/harness/mutator.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "tests/fuzz/harness/seeds.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace saker::fuzz {
namespace {

constexpr size_t kMaxWordBytes = 32;
constexpr size_t kMaxGrowthBytes = 256;
constexpr size_t kTags = 26;
constexpr Text kNameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";

struct WireField {
  uint32_t tag = 0;
  bool is_number = false;
  uint64_t number = 0;
  std::string bytes;
};

// Empty for what is no message of numbers and bytes.
std::vector<WireField> wire_fields_of(const std::string& message) {
  std::vector<WireField> fields;
  try {
    for (protozero::pbf_reader in(message); in.next();) {
      if (in.wire_type() == protozero::pbf_wire_type::varint) {
        fields.push_back({in.tag(), true, in.get_uint64()});
      } else if (in.wire_type() == protozero::pbf_wire_type::length_delimited) {
        fields.push_back({in.tag(), false, 0, in.get_string()});
      } else {
        return {};
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return fields;
}

}  // namespace

Mutator::Mutator(const Parser& parser, Texts seeds, bool is_guided)
    : parser_(&parser), seeds_(std::move(seeds)), is_guided_(is_guided) {
  words_ = literals_in(parser.word_sources);
  std::erase_if(words_, [](Text word) { return word.size() > kMaxWordBytes; });
  words_ = words_ + Texts{"\x1b[2J", "\xff", "\xe2\x80\xae", "\\", "\"", "/", "../", "\n", {'\0'}};
}

std::string Mutator::mutated(Text input, uint32_t number) {
  random_.seed(number * 2'654'435'761U);
  const Pieces split(input);
  Texts pieces(split.begin(), split.end());
  if (parser_->has_pieces && below(6) == 0) {
    change_pieces(pieces);
    return join_pieces(pieces);
  }
  std::string& piece = pieces[below(pieces.size())];
  if (parser_->protobuf_at >= 0 && below(8) != 0) {
    const size_t start = std::min<size_t>(parser_->protobuf_at, piece.size());
    std::string message = piece.substr(start);
    if (change_message(message)) {
      piece.replace(start, Text::npos, message);
      return join_pieces(pieces);
    }
  }
  change_bytes(piece);
  return join_pieces(pieces);
}

// A small one, or one beside a power of two or its negative.
uint64_t Mutator::odd_number() {
  constexpr int kEdges[] = {8, 16, 31, 32, 62, 63, 63, 63};
  if (below(2) == 0) return below(below(2) == 0 ? 16 : 700);
  const uint64_t power = uint64_t{1} << (below(2) == 0 ? below(64) : kEdges[below(8)]);
  const uint64_t number = power + below(3) - 1;
  return below(4) == 0 ? ~number : number;
}

void Mutator::change_pieces(Texts& pieces) {
  const size_t change = below(4);
  const size_t one = below(pieces.size());
  const size_t other = below(pieces.size());
  const Pieces foreign(one_of(seeds_));
  if (change == 0) pieces.erase(pieces.begin() + static_cast<long>(one));
  if (change == 1) std::swap(pieces[one], pieces[other]);
  if (change < 2) return;
  std::string added(change == 2 ? pieces[other] : foreign[below(foreign.size())]);
  pieces.insert(pieces.begin() + static_cast<long>(one + below(2)), std::move(added));
}

bool Mutator::change_message(std::string& bytes) {
  std::vector<WireField> fields = wire_fields_of(bytes);
  if (fields.empty()) return false;
  WireField* field = &fields[below(fields.size())];
  // Most of a message is in its longer fields.
  if (WireField& rival = fields[below(fields.size())]; rival.bytes.size() > field->bytes.size()) {
    field = &rival;
  }
  const size_t change = below(20);
  if (change == 0) {
    fields.erase(fields.begin() + (field - fields.data()));
  } else if (change == 1) {
    fields.push_back(WireField(*field));
  } else if (change == 2) {
    field->tag = 1 + below(kTags);
  } else if (change == 3) {
    fields.push_back({static_cast<uint32_t>(1 + below(kTags)), below(3) != 0, odd_number()});
  } else if (field->is_number) {
    field->number = odd_number();
  } else if (change == 4 || !change_message(field->bytes)) {
    change_bytes(field->bytes);
  }
  bytes.clear();
  protozero::pbf_writer out(bytes);
  for (const WireField& each : fields) {
    each.is_number ? out.add_uint64(each.tag, each.number) : out.add_bytes(each.tag, each.bytes);
  }
  return true;
}

void Mutator::change_bytes(std::string& bytes) {
  const size_t size = bytes.size();
  if (is_guided_ && below(2) == 0) {
    bytes.resize(size + kMaxGrowthBytes);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
    return;
  }
  const size_t at = below(size + 1);
  const size_t length = std::min(1 + below(size_t{2} << below(6)), size - at);
  const size_t name_at = at == 0 ? 0 : bytes.find_last_not_of(kNameBytes, at - 1) + 1;
  const size_t name_bytes = bytes.find_first_not_of(kNameBytes, name_at) - name_at;
  const size_t line_at = at == 0 ? 0 : bytes.rfind('\n', at - 1) + 1;
  const uint64_t number = odd_number();
  const std::string& foreign = one_of(seeds_);
  const size_t from = below(foreign.size());
  const size_t foreign_line = foreign.rfind('\n', from) + 1;
  switch (below(12)) {
    case 0:
      bytes.erase(at, length);
      break;
    case 1:
      bytes.insert(at, one_of(words_));
      break;
    case 2:
      bytes.replace(name_at, name_bytes, std::to_string(static_cast<int64_t>(number)));
      break;
    case 3: {
      const size_t width = std::min(size_t{1} << below(4), size - at);
      bytes.replace(at, width, reinterpret_cast<const char*>(&number), width);
      break;
    }
    case 4:
      bytes.insert(at, foreign, from, below(kMaxGrowthBytes));
      break;
    case 5:
      bytes.insert(line_at, foreign, foreign_line,
                   foreign.find('\n', foreign_line) + 1 - foreign_line);
      break;
    case 6:
      bytes.erase(line_at, bytes.find('\n', line_at) + 1 - line_at);
      break;
    case 7: {
      const std::string part = bytes.substr(at, length);
      for (size_t times = size_t{1} << below(1 + below(12)); times > 0; --times) {
        bytes.insert(at, part);
      }
      break;
    }
    default:
      bytes.replace(name_at, name_bytes, one_of(words_));
  }
}

}  // namespace saker::fuzz
