saker_library(containers saker_event)
target_link_libraries(saker_containers PRIVATE saker_grpc nlohmann_json::nlohmann_json)
saker_compile_apart(cgroup_names.cpp) # for saker-guest, which links nothing else from here
