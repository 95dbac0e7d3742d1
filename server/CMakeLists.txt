find_package(Boost CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog REQUIRED)
find_library(GRPC_REFLECTION_ARCHIVE libgrpc++_reflection.a REQUIRED)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

add_subdirectory(translation)

pcqa_sources(sources .)
list(FILTER sources EXCLUDE REGEX "/(main|highway_timer)\\.cpp$|/translation/")
pcqa_library(pcqa_server_parts ${sources})
target_link_libraries(pcqa_server_parts
  PUBLIC pcqa_cuda pcqa_engine pcqa_translation
  PRIVATE ${GRPC_REFLECTION_ARCHIVE} pcqa_service_proto CLI11::CLI11 OpenSSL::SSL spdlog::spdlog
          Boost::headers ${PROMETHEUS_CORE})
# No per-point work happens here, and CLI11 is slow to compile.
set_source_files_properties(config/settings.cpp PROPERTIES COMPILE_OPTIONS -O1)
# Beast is slow to compile, and this file depends on no other.
set_source_files_properties(telemetry/metrics_endpoint.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(pcqa-server main.cpp highway_timer.cpp)
target_link_libraries(pcqa-server PRIVATE pcqa_server_parts)
