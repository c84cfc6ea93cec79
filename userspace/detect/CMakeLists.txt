saker_library(detect saker_sessions yaml-cpp PkgConfig::re2)

# The shipped rules are parsed at build time, by a program made of the library's own YAML reader.
file(GLOB reader_sources CONFIGURE_DEPENDS source/*.cpp)
get_target_property(sources saker_detect SOURCES)
list(REMOVE_ITEM sources ${reader_sources})
add_library(saker_rule_reader STATIC ${reader_sources})
target_link_libraries(saker_rule_reader PUBLIC saker_sys yaml-cpp)
add_executable(embed_rules embed/main.cpp)
target_link_libraries(embed_rules PRIVATE saker_rule_reader)
foreach(target saker_rule_reader embed_rules)
  target_compile_options(${target} PRIVATE ${SAKER_WARNINGS} ${SAKER_SOURCE_FLAGS})
endforeach()

file(GLOB shipped_rules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/*.yaml)
add_custom_command(OUTPUT shipped_files.cpp
  COMMAND embed_rules rules ${CMAKE_CURRENT_BINARY_DIR}/shipped_files.cpp shipped_files
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  DEPENDS embed_rules ${shipped_rules} ${PROJECT_SOURCE_DIR}/rules
  COMMENT "Embedding the shipped rules")
set_target_properties(saker_detect PROPERTIES SOURCES "${sources};shipped_files.cpp")
target_link_libraries(saker_detect PUBLIC saker_rule_reader)
