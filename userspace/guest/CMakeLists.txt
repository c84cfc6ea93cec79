add_subdirectory(agent)
if(SAKER_SANITIZE)
  # No sanitizer links statically. The tests of this build get an agent that is dynamic.
  add_executable(saker-guest main.cpp)
  target_compile_definitions(saker-guest PRIVATE SAKER_VERSION="${PROJECT_VERSION}")
  target_link_libraries(saker-guest PRIVATE saker_guest_agent)
  set_target_properties(saker-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  return()
endif()

# It takes from Saker's archives only the objects that it needs. They are named as files, since as
# targets they would bring their shared libraries; substitutes/ stands in for the larger of those.
set(archives guest_agent guest_protocol pipeline containers enforce policy rule_reader
             kernel_source event sys)
list(TRANSFORM archives PREPEND saker_)
list(TRANSFORM archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE archive_files)
set(libraries bpf elf z seccomp resolv crypto re2 -l:libyaml-cpp.a absl_time absl_time_zone absl_strings
              absl_strings_internal absl_int128 absl_hash absl_city absl_low_level_hash
              absl_raw_hash_set absl_throw_delegate absl_raw_logging_internal absl_base
              absl_spinlock_wait)
# Last, or what those want of std::string would be taken from any of our objects that holds a copy.
list(APPEND libraries -l:libstdc++.a)

file(GLOB substitutes CONFIGURE_DEPENDS substitutes/*.cpp)
add_executable(saker-guest main.cpp ${substitutes})
target_compile_definitions(saker-guest PRIVATE SAKER_VERSION="${PROJECT_VERSION}")
# The property would add -pie, which undoes -static-pie.
set_property(TARGET saker-guest PROPERTY POSITION_INDEPENDENT_CODE)
target_compile_options(saker-guest PRIVATE ${SAKER_WARNINGS} -fPIE)
target_link_libraries(saker-guest PRIVATE -Wl,--start-group ${archive_files} ${libraries}
                      -Wl,--end-group)
# mold also takes archive members for the inline functions that they happen to hold.
target_link_options(saker-guest PRIVATE -fuse-ld=bfd -static-pie -s LINKER:--gc-sections LINKER:--fatal-warnings)
add_dependencies(saker-guest ${archives})
set_target_properties(saker-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS saker-guest OPTIONAL)
