#pragma once

#include <string>

#include "detect/rulebook.h"

// What the `saker rules` commands print. The text is safe for a terminal.
namespace saker::detect {

enum class ReportForm : uint8_t { kText, kJson };

std::string check_report(const Rulebook& book, ReportForm form);
std::string error_report(const Rulebook& book);  // the errors alone, as text
std::string rule_listing(const Rulebook& book, ReportForm form);
std::string field_listing(ReportForm form);
std::string rule_file_schema();

}  // namespace saker::detect
