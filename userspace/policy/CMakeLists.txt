saker_library(policy saker_detect)

file(GLOB presets CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/policies/*.yaml)
add_custom_command(OUTPUT shipped_policies.cpp
  COMMAND embed_rules rules/policies ${CMAKE_CURRENT_BINARY_DIR}/shipped_policies.cpp
          shipped_policies
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS embed_rules ${presets} ${PROJECT_SOURCE_DIR}/rules/policies
  COMMENT "Embedding the policy presets")
target_sources(saker_policy PRIVATE shipped_policies.cpp)
