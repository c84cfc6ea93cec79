#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <source_location>
#include <utility>

#include "tests/unit/sessions/scene.h"

namespace saker::testing {

inline constexpr std::string_view kMissing = "(missing)";

using FieldValues = std::initializer_list<std::pair<std::string_view, std::string_view>>;

inline void expect_fields(const Observation& observation, FieldValues expected,
                          std::source_location where = std::source_location::current()) {
  const ::testing::ScopedTrace trace(where.file_name(), static_cast<int>(where.line()), "");
  for (const auto& [field, value] : expected) EXPECT_EQ(shown(observation, field), value) << field;
}

}  // namespace saker::testing
