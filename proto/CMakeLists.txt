find_package(Protobuf MODULE REQUIRED GLOBAL)
find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPCXX REQUIRED IMPORTED_TARGET GLOBAL grpc++)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

# This project's programs link gRPC, Protocol Buffers and Abseil statically: loading their 50 shared
# libraries takes 6 ms, a quarter of the time for a small pair. OpenSSL, c-ares and zlib stay shared,
# for their security updates. The installed libraries ask for shared ones throughout.
# Debian's archives are not position-independent, so the Python module uses the shared ones too.
set(is_program "$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>")
find_library(PROTOBUF_ARCHIVE libprotobuf.a REQUIRED)
add_library(pcqa_static_protobuf INTERFACE)
target_link_libraries(pcqa_static_protobuf INTERFACE ${PROTOBUF_ARCHIVE} z)

set(archives ${GRPCXX_STATIC_LIBRARIES})
list(FILTER archives INCLUDE REGEX "^(grpc|gpr|upb|address_sorting|re2|absl_)")
list(REMOVE_DUPLICATES archives)
list(TRANSFORM archives REPLACE "^.+$" "-l:lib\\0.a")
list(JOIN archives "," archives)
add_library(pcqa_static_grpc INTERFACE)
target_link_libraries(pcqa_static_grpc INTERFACE
  "$<LINK_GROUP:RESCAN,${archives}>" pcqa_static_protobuf ssl crypto cares z)

# The messages of pcqa/v1/<schema>.proto, included as "pcqa/v1/<schema>.pb.h".
function(pcqa_messages name schema)
  pcqa_library(${name} pcqa/v1/${schema}.proto)
  protobuf_generate(TARGET ${name} LANGUAGE cpp)
  target_include_directories(${name} SYSTEM PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>)
  target_link_libraries(${name} PUBLIC
    "$<BUILD_INTERFACE:$<IF:${is_program},pcqa_static_protobuf,protobuf::libprotobuf>>"
    $<INSTALL_INTERFACE:protobuf::libprotobuf>)
endfunction()

pcqa_messages(pcqa_model_proto model)

pcqa_messages(pcqa_service_proto service)
protobuf_generate(TARGET pcqa_service_proto LANGUAGE grpc
  GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc PLUGIN protoc-gen-grpc=${GRPC_CPP_PLUGIN})
target_link_libraries(pcqa_service_proto PUBLIC
  "$<BUILD_INTERFACE:$<IF:${is_program},pcqa_static_grpc,PkgConfig::GRPCXX>>"
  $<INSTALL_INTERFACE:PkgConfig::GRPCXX>)
