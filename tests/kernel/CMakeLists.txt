saker_tests(run kernel saker_pipeline IN_GUESTS
            Actions.Kill*:Actions.*Thaw*:Lifetime.Left*:Lifetime.The*:*.Doctor*:*Pause*:*Demo*:Marks.*)
saker_tests(trail kernel saker_trail)
saker_tests(report kernel HOST_ONLY)
saker_tests(query kernel HOST_ONLY)
saker_tests(corpus kernel HOST_ONLY)

pkg_check_modules(uring REQUIRED IMPORTED_TARGET liburing)
add_subdirectory(sensor/harness)
saker_tests(sensor kernel saker_sensor_harness saker_detect saker_trail PkgConfig::uring
            saker_allocation_counter)
add_dependencies(kernel_sensor_test bench_workload)
saker_tests(trees kernel HOST_ONLY saker_sensor_harness)

add_subdirectory(rules/harness)
saker_tests(rules kernel saker_stand_ins)
saker_tests(rules_heavy kernel HOST_ONLY saker_stand_ins)

add_subdirectory(daemon/harness)
saker_tests(daemon kernel HOST_ONLY saker_daemon_harness saker_runsc_harness saker_simulated_guest
            saker_trail)
saker_tests(service kernel HOST_ONLY saker_daemon_harness)
saker_tests(manual kernel HOST_ONLY saker_daemon_harness PkgConfig::re2 yaml-cpp)
target_sources(kernel_manual_test PRIVATE ../unit/manual/markdown.cpp)
saker_tests(baseline kernel HOST_ONLY saker_daemon_harness saker_container_harness
            saker_simulated_guest saker_baseline)

add_subdirectory(endurance/harness)
saker_tests(endurance kernel HOST_ONLY TIMEOUT 1800 saker_endurance_harness saker_trail)

add_subdirectory(policy/harness)
saker_tests(terminate kernel HOST_ONLY saker_bpf_backend_harness saker_policy_harness
            saker_limit_cases)
saker_tests(limits kernel HOST_ONLY saker_limit_cases saker_sensor_harness saker_daemon_harness
            saker_containers saker_enforce saker_trail saker_gvisor_recorder)
target_sources(kernel_limits_test PRIVATE veth/frames.cpp)
add_dependencies(kernel_limits_test saker-guest)
saker_tests(policy kernel HOST_ONLY saker_policy_harness saker_enforce)

add_subdirectory(policy_network/harness)
saker_tests(policy_network kernel saker_test_network)
saker_tests(policy_network_heavy kernel HOST_ONLY saker_test_network)

add_subdirectory(containers/harness)
saker_tests(containers kernel HOST_ONLY saker_container_harness saker_daemon_harness saker_containers)
saker_tests(api kernel HOST_ONLY saker_daemon_harness saker_container_harness)
saker_tests(generate kernel HOST_ONLY saker_policy_harness saker_daemon_harness saker_container_harness
            nlohmann_json::nlohmann_json)

add_subdirectory(node_policy/harness)
saker_tests(node_policy kernel HOST_ONLY saker_policy_node saker_test_network)

add_subdirectory(gvisor/harness)
saker_tests(gvisor kernel HOST_ONLY saker_runsc_harness saker_gvisor_recorder)

saker_tests(guest_agent kernel HOST_ONLY saker_daemon_harness saker_test_network saker_guest_protocol
            ON_HOST *-*.DISABLED_*)
add_dependencies(kernel_guest_agent_test saker-guest)
add_test(NAME guest.6.1.guest_agent
         COMMAND ${PROJECT_SOURCE_DIR}/tests/guest/run --share ${PROJECT_BINARY_DIR} 6.1
                 $<TARGET_FILE:kernel_guest_agent_test> --gtest_also_run_disabled_tests
                 --gtest_filter=*.DISABLED_*)
set_tests_properties(guest.6.1.guest_agent PROPERTIES LABELS guest TIMEOUT 900)

add_subdirectory(guest_crowd/harness)
saker_tests(guest_crowd kernel HOST_ONLY saker_guest_crowd)
saker_tests(veth kernel saker_test_network saker_runsc_harness ON_HOST *-FencedSandbox.*
            IN_GUESTS *Holds*/Best:*Replaced*/Best:*Filter*/Best)

saker_tests(outputs kernel HOST_ONLY saker_daemon_harness saker_receivers)
