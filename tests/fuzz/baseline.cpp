#include "baseline/baseline_text.h"
#include "baseline/merge.h"
#include "baseline/views/drift_view.h"
#include "sys/sha256.h"
#include "tests/fuzz/harness/checks.h"
#include "tests/fuzz/harness/consumers.h"
#include "tests/fuzz/harness/seeds.h"
#include "tests/unit/baseline_files/samples.h"

namespace saker::fuzz {
namespace {

void use_baseline(const baseline::Baseline& read) {
  const auto model = baseline::Model::fit(read);
  require_printable(summary_text(read, *model, {}));
  require_printable(facts_text(read, *model, {.shows_all = true}));
  require_json(baseline_json(read, *model));
  for (const baseline::SessionProfile& session : read.sessions) model->score(session);
  const auto scorer = model->new_scorer();
  std::vector<Finding> findings;
  for_each_sample([&](const Observation& seen) { scorer->score(seen, findings); });
  if (!findings.empty()) check_views(findings[0]);

  static const baseline::Baseline kOther = testing::sample_baseline(100, 4);
  if (const Result<baseline::Drift> drift = find_drift(kOther, read); is_accepted(drift)) {
    require_printable(drift_text(*drift, {}));
    require_json(drift_json(*drift));
  }
  baseline::Baseline merged = read;
  must(merge_into(merged, read));
  require(merged == read, "a merge with itself changed it");
}

// An input without a checksum is given the right one.
void run_baseline(Text input) {
  std::string text(input);
  if (input.find("\nsha256 ") == Text::npos) text += "sha256 " + to_hex(bytes_of(sha256({input})));
  const Result<baseline::Baseline> read = baseline::parse_baseline(text, "b");
  if (!is_accepted(read)) return;
  const std::string written = must(baseline_text(*read));
  require_printable(written);
  require(must(baseline::parse_baseline(written, "b")) == *read, "writing changed it", written);
  use_baseline(*read);
}

Texts baseline_seeds() {
  Texts seeds = contents_of({"tests/data/baseline-v1/review.baseline"});
  for (const uint32_t sessions : {0, 1, 3, 12, 30}) {
    seeds.push_back(must(baseline_text(testing::sample_baseline(0, sessions))));
  }
  const auto profiler = baseline::Profiler::create();
  for_each_sample([&](const Observation& seen) { profiler->on_observation(seen); });
  baseline::Baseline busy = testing::sample_baseline(0, 2);
  busy.add(profiler->profile());
  seeds.push_back(must(baseline_text(busy)));
  for (std::string seed : Texts(seeds)) seeds.push_back(seed.erase(seed.rfind("sha256 ")));
  return seeds;
}

}  // namespace

Target baseline_target() { return {{"file", run_baseline, baseline_seeds, {"baseline"}}}; }

}  // namespace saker::fuzz
