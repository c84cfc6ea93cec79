find_program(BPF_CLANG NAMES clang-19 clang REQUIRED)
find_program(BPFTOOL bpftool PATHS /usr/sbin REQUIRED)

# The kernel's user headers are needed only for BPF's own constants, which are the same everywhere.
set(SAKER_BPF_FLAGS -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -Wno-unused-parameter -Werror
    -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE} ${libbpf_CFLAGS} CACHE INTERNAL "")

file(GLOB headers CONFIGURE_DEPENDS *.h)
foreach(arch x86 arm64)
  # bpftool's linker drops the DWARF and keeps the BTF.
  add_custom_command(OUTPUT probes.${arch}.o
    COMMAND ${BPF_CLANG} ${SAKER_BPF_FLAGS} -D__TARGET_ARCH_${arch}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/probes.bpf.c -o probes.${arch}.debug.o
    COMMAND ${BPFTOOL} gen object probes.${arch}.o probes.${arch}.debug.o
    DEPENDS probes.bpf.c ${headers} VERBATIM)
endforeach()
# The other architecture is built too, so that it cannot rot.
add_custom_target(all_probes ALL DEPENDS probes.x86.o probes.arm64.o)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(object probes.arm64.o)
else()
  set(object probes.x86.o)
endif()
add_custom_command(OUTPUT probes.skel.h
  COMMAND ${BPFTOOL} gen skeleton ${object} name probes > probes.skel.h
  DEPENDS ${object})
add_custom_target(probes_skeleton DEPENDS probes.skel.h)

add_library(saker_probes INTERFACE)
add_dependencies(saker_probes probes_skeleton)
target_include_directories(saker_probes SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})

# saker_bpf_object(NAME): NAME/NAME.bpf.c as NAME.skel.h, which linking saker_probes provides.
function(saker_bpf_object name)
  file(GLOB own_headers CONFIGURE_DEPENDS ${name}/*.h)
  string(REGEX REPLACE "^probes\\.(.*)\\.o$" "\\1" arch ${object})
  add_custom_command(OUTPUT ${name}.skel.h
    COMMAND ${BPF_CLANG} ${SAKER_BPF_FLAGS} -D__TARGET_ARCH_${arch}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}/${name}.bpf.c -o ${name}.debug.o
    COMMAND ${BPFTOOL} gen object ${name}.o ${name}.debug.o
    COMMAND ${BPFTOOL} gen skeleton ${name}.o name ${name} > ${name}.skel.h
    DEPENDS ${name}/${name}.bpf.c ${own_headers} ${headers} VERBATIM)
  add_custom_target(${name}_skeleton DEPENDS ${name}.skel.h)
  add_dependencies(saker_probes ${name}_skeleton)
endfunction()

saker_bpf_object(network)
saker_bpf_object(enforce)
