#pragma once

#include <memory>
#include <string>
#include <vector>

#include "detect/rulebook.h"

namespace saker::detect {

struct TestResult {
  const CompiledRule* rule = nullptr;
  const RuleTest* test = nullptr;
  std::string failure;               // empty when it passed
  std::vector<std::string> details;  // not escaped
};

// Reports each event of a test that names an unknown field or gives a value of the wrong type.
void check_test_events(Rulebook& book);

// Runs each rule alone on each of its tests, with fresh windows. The book must have no errors.
std::vector<TestResult> run_tests(const std::shared_ptr<const Rulebook>& book);

std::string test_report(const Rulebook& book, const std::vector<TestResult>& results);
std::string junit_report(const std::vector<TestResult>& results);

}  // namespace saker::detect
