#include <algorithm>
#include <iterator>
#include <map>

#include "baseline/baseline_text.h"
#include "event/time_text.h"
#include "sys/sha256.h"

namespace saker::baseline {
namespace {

using Text = std::string_view;

constexpr size_t kKeyDigits = 6;

enum class Place : uint8_t { kWord, kRestOfLine };

// Printable ASCII only, so that no fact can pass for a line, or for another fact in a review.
std::string escaped(Text bytes, Place place = Place::kWord) {
  if (bytes.empty()) return "-";
  std::string out;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const auto byte = static_cast<unsigned char>(bytes[i]);
    const bool is_inside = place == Place::kRestOfLine && i > 0 && i + 1 < bytes.size();
    if ((byte > ' ' && byte <= '~' && byte != '\\' && bytes != "-") || (byte == ' ' && is_inside)) {
      out += bytes[i];
    } else {
      fmt::format_to(std::back_inserter(out), "\\x{:02x}", byte);
    }
  }
  return out;
}

// Exact only where that matters, or each new session would change the line of each common fact.
std::string sessions_text(size_t count, size_t all) {
  if (count == all) return "all";
  if (count < 10) return std::to_string(count);
  return count < 100 ? "10+" : "100+";
}

struct Row {
  size_t sessions = 0;
  std::string key;
};
using Rows = std::map<Fact, Row>;

// Each key is the shortest start of the fact's hash that no other fact shares.
void assign_keys(Rows& rows) {
  std::vector<std::pair<std::string, Row*>> hashes;
  for (auto& [fact, row] : rows) {
    hashes.emplace_back(to_hex(bytes_of(sha256({name_of(fact.kind), " ", fact.text}))), &row);
  }
  std::ranges::sort(hashes);
  const auto shared_with_next = [&](size_t i) -> size_t {
    if (i + 1 >= hashes.size()) return 0;
    const std::string& hash = hashes[i].first;
    return std::ranges::mismatch(hash, hashes[i + 1].first).in1 - hash.begin();
  };
  for (size_t i = 0; i < hashes.size(); ++i) {
    const size_t shared = std::max(shared_with_next(i), i > 0 ? shared_with_next(i - 1) : 0);
    hashes[i].second->key = hashes[i].first.substr(0, std::max(kKeyDigits, shared + 1));
  }
}

void append_head(std::string& out, const Baseline& baseline) {
  out += fmt::format("{} {}\n", kFormatName, kFormatVersion);
  out += "# Written by `saker baseline`. Do not edit: the last line is a checksum.\n";
  for (const auto& [field, value] : baseline.workload) {
    out += fmt::format("workload {} {}\n", escaped(field), escaped(value, Place::kRestOfLine));
  }
  out += fmt::format("architecture {}\nfacts-version {}\nfalse-alarm-rate {}\npoison-share {}\n",
                     escaped(baseline.architecture), baseline.facts_version,
                     baseline.settings.false_alarm_rate, baseline.settings.poison_share);
  out += fmt::format("sessions {}\n", baseline.sessions.size());
}

void append_facts(std::string& out, const Rows& rows, size_t sessions) {
  out += "\n# Each fact: its key, how many sessions had it, its kind, and what it is.\n";
  for (const auto& [fact, row] : rows) {
    fmt::format_to(std::back_inserter(out), "fact {} {:>4} {} {}\n", row.key,
                   sessions_text(row.sessions, sessions), name_of(fact.kind),
                   escaped(fact.text, Place::kRestOfLine));
  }
}

void append_keys_only_in(std::string& out, char sign, std::span<const Fact> these,
                         std::span<const Fact> others, const Rows& rows) {
  auto other = others.begin();
  for (const Fact& fact : these) {
    while (other != others.end() && *other < fact) ++other;
    if (other == others.end() || *other != fact) out.append({' ', sign}).append(rows.at(fact).key);
  }
}

void append_counts(std::string& out, Text word, const Counts& counts) {
  out.append("\n  ").append(word);
  for (const auto& [name, count] : counts) {
    fmt::format_to(std::back_inserter(out), " {}={}", escaped(name), count);
  }
}

void append_sessions(std::string& out, const Baseline& baseline, const Rows& rows) {
  out += "\n# Each session, with the facts that it has (+) or lacks (-) unlike the one before.\n";
  std::span<const Fact> before;
  for (const SessionProfile& session : baseline.sessions) {
    out +=
        fmt::format("session {} {}\n  facts", rfc3339_text(session.start_ns), escaped(session.id));
    append_keys_only_in(out, '+', session.facts, before, rows);
    append_keys_only_in(out, '-', before, session.facts, rows);
    append_counts(out, "syscalls", session.syscalls);
    append_counts(out, "measures", session.measures);
    out += '\n';
    before = session.facts;
  }
}

}  // namespace

Result<std::string> baseline_text(const Baseline& baseline) {
  SAKER_TRY(baseline.settings.check());
  Rows rows;
  size_t loaded = 0;
  for (const SessionProfile& session : baseline.sessions) {
    for (const Fact& fact : session.facts) {
      ++rows[fact].sessions;
      loaded += loaded_bytes(fact);
    }
  }
  assign_keys(rows);
  std::string out;
  append_head(out, baseline);
  append_facts(out, rows, baseline.sessions.size());
  append_sessions(out, baseline, rows);
  out += '\n';
  out += fmt::format("sha256 {}\n", to_hex(bytes_of(sha256({out}))));
  // Room is left for a carriage return on each line.
  if (out.size() + std::ranges::count(out, '\n') > kMaxFileBytes || loaded > kMaxLoadedBytes) {
    return fail(
        "the baseline would pass the limit of {} MiB in its file or {} MiB in memory; learn from "
        "fewer sessions",
        kMaxFileBytes >> 20, kMaxLoadedBytes >> 20);
  }
  return out;
}

}  // namespace saker::baseline
