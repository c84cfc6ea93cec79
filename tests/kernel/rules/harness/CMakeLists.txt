add_executable(uring_create uring_create.cpp)
target_link_libraries(uring_create PRIVATE PkgConfig::uring)

add_library(saker_stand_ins STATIC stand_ins.cpp)
target_compile_options(saker_stand_ins PRIVATE -O0)
target_link_libraries(saker_stand_ins PUBLIC saker_test_support PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(saker_stand_ins uring_create)
saker_unsanitized(uring_create)
