# SAKER_SANITIZE=address is ASan and UBSan; thread is TSan. Both need clang.

set(SAKER_SANITIZE "" CACHE STRING "Build with sanitizers: address or thread")
option(SAKER_SANITIZE_LONG "For long runs, which repay twice the time to compile: optimise, and add libFuzzer's coverage" OFF)

# saker_unsanitized(TARGET...): programs that are linked statically, or whose calls a test counts.
function(saker_unsanitized)
  if(SAKER_SANITIZE)
    foreach(target ${ARGN})
      target_compile_options(${target} PRIVATE -fno-sanitize=all)
      target_link_options(${target} PRIVATE -fno-sanitize=all)
    endforeach()
  endif()
endfunction()

if(NOT SAKER_SANITIZE)
  return()
elseif(SAKER_SANITIZE STREQUAL address)
  # These four checks double the time to compile, and ASan reports most of what they would.
  set(sanitizers -fsanitize=address,undefined -fno-sanitize=null,vptr,object-size,function
                 -fno-sanitize-recover=all)
  if(SAKER_SANITIZE_LONG)
    set(SAKER_SOURCE_FLAGS -fsanitize=fuzzer-no-link)
  endif()
elseif(SAKER_SANITIZE STREQUAL thread)
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "SAKER_SANITIZE is '${SAKER_SANITIZE}'; set it to address or thread")
endif()

if(SAKER_SANITIZE_LONG)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
else()
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG")
endif()
# The ordinary build reports the warnings.
add_compile_options(${sanitizers} -w -fno-omit-frame-pointer -gline-tables-only
                    -fdebug-compilation-dir=.)
add_link_options(${sanitizers})
# ccache does not know that the last option keeps the directory out of the objects.
if(CMAKE_CXX_COMPILER_LAUNCHER)
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_NOHASHDIR=1)
endif()

# GCC, which built Debian's libfmt, gives this function another symbol than clang does.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/fmt_for_clang.cpp CONTENT [[
#include <fmt/format.h>
template void fmt::detail::vformat_to<char>(buffer<char>&, string_view, format_args, locale_ref);
]])
add_library(saker_fmt_for_clang STATIC ${PROJECT_BINARY_DIR}/fmt_for_clang.cpp)
# Unoptimised, it would define inline functions of the standard library, for which a program without
# libfmt would then link it.
target_compile_options(saker_fmt_for_clang PRIVATE -O1)
saker_unsanitized(saker_fmt_for_clang)
link_libraries(saker_fmt_for_clang)

# Built in, since many tests start Saker with an environment of their own.
if(SAKER_SANITIZE STREQUAL thread)
  set(file ${PROJECT_SOURCE_DIR}/tests/sanitizers/tsan-suppressions.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} suppressions)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/suppressions.cpp CONTENT [[
extern "C" const char* __tsan_default_suppressions() { return R"(${suppressions})"; }
]])
  add_library(saker_suppressions STATIC ${PROJECT_BINARY_DIR}/suppressions.cpp)
  saker_unsanitized(saker_suppressions)
  link_libraries($<LINK_LIBRARY:WHOLE_ARCHIVE,saker_suppressions>)
endif()
