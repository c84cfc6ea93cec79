#include "detect/source/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>
#include <optional>
#include <unordered_set>

#include "detect/limits.h"
#include "detect/source/diagnostics.h"

namespace saker::detect {
namespace {

// Feeds the parser, and cuts it off when it reads far ahead without yielding anything. It keeps
// every token of a [...] that might turn out to be a key, at some 200 bytes each.
class Feed final : public std::streambuf {
 public:
  explicit Feed(std::string& text) : end_(text.data() + text.size()), progress_(text.data()) {
    setg(text.data(), text.data(), text.data());
  }

  void note_progress() {
    if (!is_cut()) progress_ = gptr();
  }
  bool is_cut() const { return static_cast<size_t>(gptr() - progress_) > kMaxValueBytes; }

 protected:
  int_type underflow() override {
    constexpr std::ptrdiff_t kStepBytes = 1024;
    if (gptr() == end_ || is_cut()) return traits_type::eof();
    setg(eback(), gptr(), gptr() + std::min(end_ - gptr(), kStepBytes));
    return traits_type::to_int_type(*gptr());
  }

 private:
  char* end_;
  char* progress_;
};

// Builds the tree from the parser's events, and stops the parser by throwing at a limit: yaml-cpp
// recurses for each level, and its own nodes would let aliases multiply unseen.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(YamlFile& file, Feed& feed, Diagnostics& diagnostics)
      : file_(file), feed_(feed), diagnostics_(diagnostics) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma the parser yields empty documents for ever.
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "unexpected character");
    document_start_ = mark.pos;
    anchors_.clear();
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(YamlNode::Kind::kNull, mark, anchor);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    YamlNode& node = open(YamlNode::Kind::kScalar, mark, anchor);
    node.text = value;
    node.is_plain = tag == "?";
    count({.nodes = 0, .bytes = value.size()}, mark);
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (anchor >= anchors_.size() || anchors_[anchor].node == nullptr) {
      throw YAML::ParserException(mark, "an alias cannot stand inside the value that it names");
    }
    count(anchors_[anchor].size, mark);
    attach(*anchors_[anchor].node);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Kind::kSequence, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(YamlNode::Kind::kMap, mark, anchor);
  }
  void OnMapEnd() override {
    pair_up(*open_.back().node);
    close();
  }

 private:
  struct Size {
    size_t nodes = 0;
    size_t bytes = 0;
  };
  struct Open {
    YamlNode* node;
    YAML::anchor_t anchor;
    Size total_before;
  };
  struct Anchor {
    const YamlNode* node = nullptr;
    Size size;
  };

  YamlNode& open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    if (open_.size() > kMaxYamlDepth) {
      throw YAML::ParserException(
          mark,
          fmt::format("nesting is deeper than the limit of {} levels; flatten it", kMaxYamlDepth));
    }
    YamlNode& node = file_.nodes.emplace_back();
    node.kind = kind;
    node.file = &file_.source;
    // An absent value is marked where the next token is, so it takes the place of its key.
    const bool follows_key =
        !open_.empty() && open_.back().node->is_map() && open_.back().node->items.size() % 2 == 1;
    node.offset = node.is_null() && follows_key ? open_.back().node->items.back()->offset
                                                : static_cast<size_t>(std::max(mark.pos, 0));
    open_.push_back({&node, anchor, total_});
    count({.nodes = 1}, mark);
    return node;
  }

  void close() {
    const Open done = open_.back();
    open_.pop_back();
    if (done.anchor != YAML::NullAnchor) {
      anchors_.resize(std::max(anchors_.size(), done.anchor + 1));
      anchors_[done.anchor] = {
          done.node,
          {total_.nodes - done.total_before.nodes, total_.bytes - done.total_before.bytes}};
    }
    attach(*done.node);
  }

  void attach(const YamlNode& node) {
    (open_.empty() ? file_.documents : open_.back().node->items).push_back(&node);
  }

  void count(Size size, const YAML::Mark& mark) {
    if (feed_.is_cut()) throw YAML::ParserException(mark, "");
    feed_.note_progress();
    total_.nodes += size.nodes;
    total_.bytes += size.bytes;
    if (total_.nodes > kMaxYamlNodes || total_.bytes > kMaxYamlBytes) {
      throw YAML::ParserException(
          mark, fmt::format("with its aliases written out, the file passes the limit of {} values "
                            "or {} MiB; use fewer aliases, or split it",
                            kMaxYamlNodes, kMaxYamlBytes / kMebibyte));
    }
  }

  // Turns a map's keys and values, which arrived in turn, into entries. The first of a key wins.
  void pair_up(YamlNode& map) {
    std::unordered_set<std::string_view> seen;
    std::vector<const YamlNode*> merged;
    for (size_t i = 0; i + 1 < map.items.size(); i += 2) {
      const YamlNode* key = map.items[i];
      const YamlNode* value = map.items[i + 1];
      if (key->is_plain && key->text == "<<") {
        const auto& sources = value->is_sequence() ? value->items : std::vector{value};
        merged.insert(merged.end(), sources.begin(), sources.end());
      } else if (seen.insert(key->text).second) {
        map.entries.push_back({key, value});
      } else {
        diagnostics_.warn(
            "duplicate-key", key,
            fmt::format("the key '{}' is repeated; only the first counts", key->text));
      }
    }
    for (const YamlNode* source : merged) {
      if (!source->is_map()) diagnostics_.error("yaml", source, "'<<' can only merge mappings");
      for (const YamlNode::Entry& entry : source->entries) {
        if (seen.insert(entry.key->text).second) map.entries.push_back(entry);
      }
    }
    map.items = {};
  }

  YamlFile& file_;
  Feed& feed_;
  Diagnostics& diagnostics_;
  std::vector<Open> open_;
  std::vector<Anchor> anchors_;
  Size total_;
  std::optional<int> document_start_;
};

// The parser meets a tab or a no-break space late, and blames something else. This looks for one on
// the line of the error and the line before, and gives the offset and the message to report.
std::pair<size_t, std::string> cause_of(const YAML::Exception& error, std::string_view text) {
  const auto offset = std::min(static_cast<size_t>(std::max(error.mark.pos, 0)), text.size());
  for (size_t end = offset, lines = 0; lines < 2; ++lines) {
    const size_t start = text.substr(0, end).rfind('\n') + 1;
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    const size_t first = line.find_first_not_of(' ');
    if (first != std::string_view::npos && line[first] == '\t') {
      return {start + first, "YAML cannot be indented with tabs; use spaces"};
    }
    if (const size_t at = line.find("\xC2\xA0"); at != std::string_view::npos) {
      return {start + at, "invalid YAML near this no-break space; type an ordinary one"};
    }
    if (start == 0) break;
    end = start - 1;
  }
  return {offset, "invalid YAML: " + error.msg};
}

}  // namespace

void parse_yaml(YamlFile& file, Diagnostics& diagnostics) {
  const auto refuse = [&](size_t offset, const std::string& message) {
    file.documents.clear();
    file.nodes.push_back({.file = &file.source, .offset = offset});
    diagnostics.error("yaml", &file.nodes.back(), message);
  };
  if (!file.source.refusal.empty()) {
    refuse(0, file.source.refusal);
    return;
  }
  Feed feed(file.source.text);
  std::optional<std::pair<size_t, std::string>> failure;
  try {
    std::istream stream(&feed);
    YAML::Parser parser(stream);
    TreeBuilder builder(file, feed, diagnostics);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    failure = cause_of(error, file.source.text);
  }
  if (feed.is_cut()) {
    refuse(failure ? failure->first : 0,
           fmt::format("one value is longer than the limit of {} MiB; split it",
                       kMaxValueBytes / kMebibyte));
  } else if (failure) {
    refuse(failure->first, failure->second);
  }
}

}  // namespace saker::detect
