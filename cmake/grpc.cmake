# gRPC and protobuf, linked statically: loading their forty shared libraries would slow every command.

find_program(PROTOC protoc REQUIRED)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)
find_package(ZLIB REQUIRED)
find_library(GRPC_ARCHIVE libgrpc.a REQUIRED)

cmake_path(GET GRPC_ARCHIVE PARENT_PATH archive_directory)
file(GLOB grpc_archives ${archive_directory}/libabsl_*.a)
list(FILTER grpc_archives EXCLUDE REGEX "libabsl_flags_|_test_util")
foreach(name grpc++_reflection grpc++ grpc gpr upb address_sorting cares protobuf)
  list(APPEND grpc_archives ${archive_directory}/lib${name}.a)
endforeach()
list(JOIN grpc_archives "," grpc_archives)

set(grpc_libraries "$<LINK_GROUP:RESCAN,${grpc_archives}>")
if(SAKER_SANITIZE STREQUAL thread) # which can pass over a library only if it is shared
  pkg_check_modules(shared_grpc REQUIRED IMPORTED_TARGET grpc++ protobuf libcares)
  set(grpc_libraries grpc++_reflection PkgConfig::shared_grpc)
endif()

add_library(saker_grpc INTERFACE)
target_link_libraries(saker_grpc INTERFACE ${grpc_libraries} OpenSSL::SSL PkgConfig::re2 ZLIB::ZLIB
                      Threads::Threads)
target_include_directories(saker_grpc SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)

add_custom_target(saker_protos)

# saker_proto_library(NAME FILE...): the messages and services of .proto files in this folder or
# below, as saker_NAME. userspace/a/b.proto is imported as "saker/a/b.proto", and gives the headers
# "saker/a/b.pb.h" and, if it has a service, "saker/a/b.grpc.pb.h".
function(saker_proto_library name)
  set(root ${PROJECT_SOURCE_DIR}/userspace)
  set(out ${PROJECT_BINARY_DIR}/generated)
  file(MAKE_DIRECTORY ${out})
  set(generated)
  foreach(proto ${ARGN})
    cmake_path(ABSOLUTE_PATH proto)
    cmake_path(RELATIVE_PATH proto BASE_DIRECTORY ${root} OUTPUT_VARIABLE relative)
    cmake_path(REMOVE_EXTENSION relative OUTPUT_VARIABLE stem)
    set(outputs ${out}/saker/${stem}.pb.h ${out}/saker/${stem}.pb.cc)
    set(service_flags)
    file(STRINGS ${proto} services REGEX "^service ")
    if(services)
      list(APPEND outputs ${out}/saker/${stem}.grpc.pb.h ${out}/saker/${stem}.grpc.pb.cc)
      set(service_flags --grpc_out=${out} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
    endif()
    add_custom_command(OUTPUT ${outputs} DEPENDS ${proto} VERBATIM
      COMMAND ${PROTOC} --proto_path=saker=${root} --cpp_out=${out} ${service_flags} saker/${relative})
    list(APPEND generated ${outputs})
  endforeach()
  add_custom_target(saker_${name}_sources DEPENDS ${generated})
  add_dependencies(saker_protos saker_${name}_sources)
  add_library(saker_${name} STATIC ${generated})
  add_dependencies(saker_${name} saker_${name}_sources)
  target_compile_options(saker_${name} PRIVATE -O1 -w)
  target_link_libraries(saker_${name} PUBLIC saker_grpc)
endfunction()
