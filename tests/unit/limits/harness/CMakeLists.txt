add_library(saker_limit_cases STATIC limit_cases.cpp)
target_compile_options(saker_limit_cases PRIVATE -O0)
target_link_libraries(saker_limit_cases PUBLIC saker_test_support)

add_library(saker_unit_caps OBJECT unit_caps.cpp)
