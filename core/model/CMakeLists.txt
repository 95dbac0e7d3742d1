find_package(ZLIB REQUIRED)

pcqa_core_library(model DEPENDS base cloud simd
  LINKS Eigen3::Eigen fmt::fmt pcqa_model_proto ZLIB::ZLIB)

# The assembler copies each built-in model into the library. Later versions come first, which makes
# them the defaults. The store parses them in this order, as far as it needs to.
file(GLOB models CONFIGURE_DEPENDS builtin/*.pcqa-model)
list(SORT models COMPARE NATURAL ORDER DESCENDING)
foreach(model IN LISTS models)
  cmake_path(GET model STEM LAST_ONLY name)
  string(MAKE_C_IDENTIFIER "pcqa_model_${name}" symbol)
  string(APPEND embedded "PCQA_EMBED(${symbol}, \"${model}\")\n")
  string(APPEND views "{${symbol}, ${symbol}_end}, ")
endforeach()
configure_file(builtin_models.cpp.in builtin_models.cpp @ONLY)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/builtin_models.cpp)
target_sources(pcqa_model PRIVATE ${generated})
set_source_files_properties(${generated}
  PROPERTIES OBJECT_DEPENDS "${models}" SKIP_UNITY_BUILD_INCLUSION ON)
