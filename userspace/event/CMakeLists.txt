saker_library(event saker_sys absl::flat_hash_map absl::strings absl::time nlohmann_json::nlohmann_json)
