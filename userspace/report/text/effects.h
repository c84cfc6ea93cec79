#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "report/model.h"

// The listings of a report, turned round: what each step and command did.
namespace saker::text {

// In the order in which a line tells of them.
enum class Verb : uint8_t {
  kFinding,
  kSecret,
  kRefused,
  kCalled,
  kReached,
  kListened,
  kDeleted,
  kWrote,
  kRenamed,
  kToolFiles
};
inline constexpr size_t kVerbs = 10;

struct Effect {
  Verb verb{};
  Risk risk = Risk::kRoutine;
  const void* item = nullptr;  // the same for all its origins
  std::string_view name;
  const FindingGroup* finding = nullptr;
  uint64_t count = 1;
};

void for_each_effect(const SessionReport& session,
                     const std::function<void(Origin, const Effect&)>& visit);

// Those of one line.
class Effects {
 public:
  void add(const Effect& effect);

  std::string text() const;  // "reached example.com:443; wrote a.c +3"
  Risk risk() const { return risk_; }
  const std::vector<std::pair<const FindingGroup*, uint64_t>>& findings() const {
    return findings_;
  }

 private:
  struct Part {
    std::string first;
    uint64_t count = 0;
    const void* last_item = nullptr;
    std::string last;
  };

  std::array<Part, kVerbs> parts_;
  std::vector<std::pair<const FindingGroup*, uint64_t>> findings_;
  Risk risk_ = Risk::kNoise;
};

}  // namespace saker::text
