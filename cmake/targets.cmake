# saker_library(NAME DEPENDENCIES...): the sources in this folder and below, as saker_NAME.
function(saker_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    add_library(saker_${name} INTERFACE)
    target_link_libraries(saker_${name} INTERFACE ${ARGN})
    return()
  endif()
  add_library(saker_${name} STATIC ${sources})
  target_compile_options(saker_${name} PRIVATE ${SAKER_WARNINGS} ${SAKER_SOURCE_FLAGS})
  target_link_libraries(saker_${name} PUBLIC ${ARGN})
endfunction()

# saker_tests(NAME LABEL DEPENDENCIES...): the tests in the folder NAME, as LABEL_NAME_test. The
# target LABEL_tests builds all that a label needs. Kernel tests run on the host and in each guest;
# guest tests run only in the guests. Since emulation is slow, HOST_ONLY keeps all of a folder's
# tests out of them, and IN_GUESTS FILTER all but those that a GoogleTest filter names.
# ON_HOST FILTER does the same for the host, where an add_test runs the others in a guest.
# AS_ONE makes them one test for CTest, so that they can share a server that is slow to start.
# TIMEOUT gives the seconds for each test on the host.
function(saker_tests name label)
  cmake_parse_arguments(arg "HOST_ONLY;AS_ONE" "IN_GUESTS;ON_HOST;TIMEOUT" "" ${ARGN})
  foreach(filter arg_IN_GUESTS arg_ON_HOST)
    if(NOT ${filter})
      set(${filter} *)
    endif()
  endforeach()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 300)
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  set(target ${label}_${name}_test)
  add_executable(${target} ${sources})
  target_compile_options(${target} PRIVATE -O0)
  target_link_libraries(${target} PRIVATE saker_test_support GTest::gmock GTest::gtest_main
                        ${arg_UNPARSED_ARGUMENTS})
  add_dependencies(${label}_tests ${target})
  if(arg_AS_ONE)
    add_test(NAME ${label}.${name} COMMAND ${target})
    set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} TIMEOUT 900
                         SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\] [A-Za-z.]+\n$") # and none failed
  elseif(NOT label STREQUAL guest)
    gtest_discover_tests(${target} TEST_PREFIX ${label}.${name}. DISCOVERY_MODE PRE_TEST
                         DISCOVERY_TIMEOUT 60 TEST_FILTER ${arg_ON_HOST}
                         PROPERTIES LABELS ${label} TIMEOUT ${arg_TIMEOUT})
  endif()
  if(label MATCHES "^(kernel|guest)$" AND NOT arg_HOST_ONLY)
    saker_guest_tests(${name} ${target} ${arg_IN_GUESTS})
  endif()
endfunction()

# One boot per kernel runs the whole of a GoogleTest program. A skip there is a failure: the guest
# is ours, so nothing that a test needs may be missing.
function(saker_guest_tests name target filter)
  foreach(kernel 6.1 6.12)
    add_test(NAME guest.${kernel}.${name}
             COMMAND ${PROJECT_SOURCE_DIR}/tests/guest/run --share ${PROJECT_BINARY_DIR}
                     --writable-usr --timeout 1200 ${kernel} $<TARGET_FILE:${target}>
                     --gtest_brief=1 --gtest_filter=${filter})
    # The cost starts these long tests first, so that no core idles at the end.
    set_tests_properties(guest.${kernel}.${name} PROPERTIES LABELS guest TIMEOUT 1500 COST 100
                         FAIL_REGULAR_EXPRESSION "\\[  SKIPPED \\]")
  endforeach()
endfunction()
