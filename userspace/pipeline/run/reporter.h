#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "pipeline/engine.h"
#include "pipeline/finding_printer.h"
#include "pipeline/run/run.h"
#include "pipeline/run/summary.h"
#include "sys/handles.h"
#include "sys/line_writer.h"

namespace saker {

// All that a run says: to standard error, and to the alerts file. It never waits for a reader.
class Reporter : public EngineListener {
 public:
  // `alerts` may be empty.
  Reporter(const RunOptions& options, UniqueFd alerts);

  void on_observation(const Observation& observation) override;
  void on_finding(const Finding& finding) override;

  void note(std::string_view text);    // silenced by --quiet
  void insist(std::string_view text);  // an error, or something that waits for the operator

  // Reports why the alerts file lacks some findings, if it does.
  Result<> finish_alerts();
  void print_summary(const RunSummary& summary);
  void flush(std::chrono::milliseconds patience) { console_.flush(patience); }

  const Tally& tally() const { return tally_; }

 private:
  bool is_quiet_;
  TextStyle style_;
  LineWriter console_;
  FindingPrinter printer_;
  std::string alerts_name_;
  std::unique_ptr<LineWriter> alerts_;
  std::string json_;
  Tally tally_;
};

}  // namespace saker
