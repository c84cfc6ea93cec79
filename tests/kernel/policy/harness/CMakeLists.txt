# Static, so that it starts under any policy.
add_executable(policy_actor actor.cpp)
target_link_options(policy_actor PRIVATE -static)
target_link_libraries(policy_actor PRIVATE Threads::Threads uring)

add_library(saker_policy_harness STATIC playground.cpp shared_cases.cpp generated_policies.cpp
            ordinary_work.cpp responses.cpp weaknesses.cpp)
target_compile_options(saker_policy_harness PRIVATE -O0)
target_compile_definitions(saker_policy_harness PRIVATE POLICY_ACTOR="$<TARGET_FILE:policy_actor>")
target_link_libraries(saker_policy_harness PUBLIC saker_test_support saker_policy GTest::gtest)
add_dependencies(saker_policy_harness policy_actor)
saker_unsanitized(policy_actor)
