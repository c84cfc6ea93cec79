find_package(benchmark REQUIRED)

add_library(saker_bench_support STATIC comparison.cpp empty_probe.cpp everything_on.cpp)
target_link_libraries(saker_bench_support PUBLIC saker_test_support PkgConfig::libbpf)

add_library(saker_bench_monitors STATIC monitors.cpp)
target_link_libraries(saker_bench_monitors PUBLIC saker_bench_support saker_pipeline)

add_executable(bench_workload workload.cpp)
add_executable(bench_counted_workload counted_workload.cpp)

# Each NAME_bench.cpp is a program, which `./dev bench [NAME]` builds and runs as root.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  get_filename_component(target ${source} NAME_WE)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE saker_bench_support saker_pipeline saker_report
                        benchmark::benchmark)
  add_dependencies(${target} saker bench_workload)
endforeach()
target_link_libraries(overhead_bench PRIVATE saker_bench_monitors)
target_link_libraries(instructions_bench PRIVATE saker_bench_monitors)
add_dependencies(instructions_bench bench_counted_workload)
target_link_libraries(guests_bench PRIVATE saker_guest_crowd)
target_link_libraries(outputs_bench PRIVATE saker_daemon_harness saker_receivers)
target_sources(detection_bench PRIVATE detection/corpus.cpp detection/plain_detectors.cpp)

# The root file system of a test's container has no libraries.
add_executable(bench_static_workload workload.cpp)
target_link_options(bench_static_workload PRIVATE -static)
saker_unsanitized(bench_workload bench_static_workload)
target_link_libraries(gvisor_bench PRIVATE saker_runsc_harness)
add_dependencies(gvisor_bench bench_static_workload)

add_executable(bench_kill_target kill_target.cpp)
target_link_libraries(latency_bench PRIVATE saker_runsc_harness)
add_dependencies(latency_bench bench_kill_target)

add_library(saker_bench_scaling STATIC scaling/inputs.cpp scaling/usage.cpp)
target_link_libraries(saker_bench_scaling PUBLIC saker_bench_support saker_trail)
foreach(name policy scaling trail)
  target_link_libraries(${name}_bench PRIVATE saker_bench_scaling)
endforeach()
target_link_libraries(daemon_bench PRIVATE saker_endurance_harness)
target_link_libraries(scaling_bench PRIVATE saker_endurance_harness)
