# Compiler cache, linker and the flags that every target shares.

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, checkouts in different places share their cached objects.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

include(CheckPIESupported)
check_pie_supported()

set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
# -iquote keeps userspace/sys/ from shadowing the C library's <sys/...> headers.
add_compile_options("SHELL:-iquote ${PROJECT_SOURCE_DIR}/userspace"
                    "SHELL:-iquote ${PROJECT_SOURCE_DIR}" -fstack-protector-strong)
# Nothing here is a shared library, so calls may be inlined; saker-guest keeps only what it calls.
add_compile_options(-fno-semantic-interposition -ffunction-sections -fdata-sections)
add_link_options(LINKER:--as-needed LINKER:-z,relro LINKER:-z,now)

set(SAKER_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wnon-virtual-dtor
                   -Wimplicit-fallthrough -Wno-missing-field-initializers)
# GCC takes each file of a unit (units.cmake) for a header.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
if(SAKER_WERROR)
  list(APPEND SAKER_WARNINGS -Werror)
endif()
