# Static, for a container that has no libraries.
add_executable(open_loop open_loop.cpp)
target_link_options(open_loop PRIVATE -static)
target_link_libraries(open_loop PRIVATE Threads::Threads)
saker_unsanitized(open_loop)
