find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(saker_test_support STATIC ${support_sources})
target_compile_options(saker_test_support PRIVATE -O0)
target_link_libraries(saker_test_support PUBLIC saker_sys GTest::gtest)
saker_compile_apart(support/heap.cpp support/locations.cpp)
set_source_files_properties(support/locations.cpp PROPERTIES COMPILE_DEFINITIONS
  "SAKER_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";SAKER_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

add_library(saker_allocation_counter OBJECT support/allocations/counter.cpp)
if(SAKER_SANITIZE)
  set_source_files_properties(support/heap.cpp support/allocations/counter.cpp
                              PROPERTIES COMPILE_DEFINITIONS SAKER_SANITIZED)
endif()

foreach(label unit receiver kernel guest browser package cluster)
  add_custom_target(${label}_tests)
  add_dependencies(${label}_tests saker)
endforeach()
add_dependencies(kernel_tests saker-guest)
add_dependencies(guest_tests kernel_tests)

# What must exist before clang-tidy can read the sources.
add_custom_target(generated_sources)
add_dependencies(generated_sources saker_probes saker_protos)
list(JOIN SAKER_BPF_FLAGS "\n" bpf_flags)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/bpf/compile_flags.txt
     CONTENT "${bpf_flags}\n-D__TARGET_ARCH_x86\n")

add_subdirectory(unit)
add_subdirectory(receivers)
add_subdirectory(kernel)
add_subdirectory(guest)
add_subdirectory(browser)
add_subdirectory(package)
add_subdirectory(cluster)
add_subdirectory(fuzz)
add_subdirectory(bench)
