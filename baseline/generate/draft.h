#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "baseline/generate/evidence.h"
#include "baseline/generate/layout.h"

// A policy before it is text. Entries are unescaped, and a NUL in one is our own wildcard.
namespace saker::baseline::generate {

struct Entry {
  std::string text;
  Tally tally;  // empty for what no session used
  std::string remark;
};

using Entries = std::vector<Entry>;

// Something that sessions did and the policy does not allow. The entry's remark says why.
struct Withheld {
  std::string_view list;  // that would allow it; empty if none would
  Entry entry;
};

struct Draft {
  Entries read;
  Entries write;
  Entries private_directories;
  Entries readonly;
  Entries deny;
  Entries programs;
  Entries closed_programs;
  Entries peers;
  Entries listeners;
  Entries closed_calls;
  std::vector<Withheld> withheld;
  std::vector<std::string> cautions;  // about the lists of files
};

inline constexpr const char* kTooRare = "risky, and too rare";
inline constexpr const char* kUnwritable = "no entry can name just this";

// In this order: each reads what the earlier ones granted.
void draft_network(const Evidence& evidence, const Layout& layout, Draft& draft);
void draft_programs(const Evidence& evidence, const Layout& layout, Draft& draft);
void draft_files(const Evidence& evidence, const Layout& layout, Draft& draft);

// `notes` are unescaped lines for the comment at its top.
std::string policy_text(const Draft& draft, const Evidence& evidence,
                        const std::vector<std::string>& notes);

}  // namespace saker::baseline::generate
