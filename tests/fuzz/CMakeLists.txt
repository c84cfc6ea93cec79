# Without the sanitizers, the library is there only for clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS *.cpp harness/*.cpp)
set(parsers saker_api saker_guest_agent saker_report)
add_library(saker_fuzz_targets STATIC EXCLUDE_FROM_ALL ${sources})
target_compile_options(saker_fuzz_targets PRIVATE -O0)
target_link_libraries(saker_fuzz_targets PRIVATE ${parsers} saker_simulated_guest)
saker_compile_apart(harness/checks.cpp harness/real_records.cpp)
if(NOT SAKER_SANITIZE STREQUAL address)
  return()
endif()

# The checks have a JSON parser of their own, which is fast and adds nothing to the coverage.
set_source_files_properties(harness/checks.cpp PROPERTIES
  COMPILE_OPTIONS "-O1;-fno-sanitize=all;-DNLOHMANN_JSON_NAMESPACE_NO_VERSION=1")

execute_process(OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE
  COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a)
# Of each inline function the linker keeps the first copy, which must be the one with coverage.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(fuzz_test ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(fuzz_test PRIVATE saker_event saker_detect saker_trail saker_baseline
                      saker_outputs ${parsers} saker_fuzz_targets ${libfuzzer})
add_custom_target(fuzz_tests DEPENDS fuzz_test)

foreach(name baseline conditions dns guest gvisor policy receivers ring rules small trail)
  add_test(NAME fuzz.${name} COMMAND fuzz_test ${name})
  set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 3600)
endforeach()
