saker_library(sys fmt::fmt OpenSSL::Crypto tl::expected Threads::Threads)
# Private, so that its definitions reach no other folder.
target_link_libraries(saker_sys PRIVATE spdlog::spdlog ${CMAKE_DL_LIBS})
# The static saker-guest must be able to leave these out.
saker_compile_apart(libcurl.cpp log.cpp)
