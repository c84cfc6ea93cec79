saker_library(detect saker_sessions yaml-cpp PkgConfig::re2)

file(GLOB shipped_rules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.yaml)
add_custom_command(OUTPUT shipped_files.cpp
  COMMAND ${CMAKE_COMMAND} -DRULES=${PROJECT_SOURCE_DIR}/rules -DOUTPUT=shipped_files.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_rules.cmake
  DEPENDS embed_rules.cmake ${shipped_rules} ${PROJECT_SOURCE_DIR}/rules
  COMMENT "Embedding the shipped rules")
target_sources(saker_detect PRIVATE shipped_files.cpp)
