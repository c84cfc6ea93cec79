add_dependencies(package_tests saker-guest all_probes all_network all_enforce all_veth)

# arm64/load-test compiles this itself. The target is there for the linter.
add_library(arm64_load_programs OBJECT EXCLUDE_FROM_ALL arm64/load_programs.cpp)
target_link_libraries(arm64_load_programs PRIVATE saker_probes)

# CTest reads this file each time that it runs, so SAKER_LONG can add tests.
configure_file(tests.cmake.in tests.cmake @ONLY)
set_directory_properties(PROPERTIES TEST_INCLUDE_FILES ${CMAKE_CURRENT_BINARY_DIR}/tests.cmake)
