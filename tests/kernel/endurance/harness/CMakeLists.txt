# Static, so that no loader adds calls to those that it counts.
add_executable(endurance_workload workload.cpp)
target_link_options(endurance_workload PRIVATE -static)
saker_unsanitized(endurance_workload)

add_library(saker_endurance_harness STATIC full_daemon.cpp)
target_compile_options(saker_endurance_harness PRIVATE -O0)
target_compile_definitions(saker_endurance_harness PRIVATE
                           ENDURANCE_WORKLOAD="$<TARGET_FILE:endurance_workload>")
target_link_libraries(saker_endurance_harness PUBLIC saker_daemon_harness saker_bench_support)
add_dependencies(saker_endurance_harness endurance_workload)
