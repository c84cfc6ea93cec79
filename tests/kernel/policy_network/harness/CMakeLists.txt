add_executable(network_client client.cpp)
target_compile_options(network_client PRIVATE -O0)
target_link_libraries(network_client PRIVATE Threads::Threads)

add_library(saker_test_network STATIC test_network.cpp echo_servers.cpp generated_ranges.cpp)
target_compile_options(saker_test_network PRIVATE -O0)
target_link_libraries(saker_test_network PUBLIC saker_test_support saker_enforce)
add_dependencies(saker_test_network network_client)
saker_unsanitized(network_client)
