saker_library(event saker_sys absl::flat_hash_map absl::strings absl::time nlohmann_json::nlohmann_json)
target_link_libraries(saker_event PRIVATE ${re2_LINK_LIBRARIES})
saker_compile_apart(fields/parameters.cpp)
