#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "detect/rule_engine.h"

namespace saker::testing {

using Lines = std::vector<std::string>;

// The texts are the files a.yaml, b.yaml and so on.
std::shared_ptr<detect::Rulebook> load_texts(const Lines& texts);

// A whole rule of six lines or more, whose condition starts on its second line at column 14.
std::string rule_text(std::string_view name, std::string_view condition,
                      std::string_view more = {});

// "FILE:LINE:COLUMN: MESSAGE" for each.
Lines errors_of(const detect::Rulebook& book);
Lines warnings_of(const detect::Rulebook& book);

// Events are JSON objects, which may use ' for ". Invalid rules or events throw.
std::vector<Finding> findings_of(RuleSet& rules, const Lines& events);
std::vector<Finding> findings_of(const Lines& texts, const Lines& events,
                                 const RuleOptions& options = {});

// "RULE@EVENT_NUMBER" for each finding, joined by spaces.
std::string fired(const Lines& texts, const Lines& events, const RuleOptions& options = {});

std::string as_json(std::string event);

}  // namespace saker::testing
