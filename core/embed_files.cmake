include_guard(GLOBAL)

# pcqa_embed_files(TARGET NAMESPACE FILE...)
#
# Compiles the files into TARGET, and defines NAMESPACE::get_embedded_file(file_name), which returns
# the content of one of them. The caller declares that function.
function(pcqa_embed_files target namespace)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file FILENAME name)
    # Compiler caches that predate #embed see a change of the file only through this digest.
    file(SHA256 ${file} digest)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    string(APPEND cases "  if (file_name == \"${name}\") {  // ${digest}
    static constexpr unsigned char kBytes[] = {
#embed \"${file}\"
    };
    return {reinterpret_cast<const char*>(kBytes), sizeof(kBytes)};
  }
")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${target}_embedded_files.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include <stdexcept>
#include <string>
#include <string_view>

namespace @namespace@ {
std::string_view get_embedded_file(std::string_view file_name) {
@cases@  throw std::logic_error("no embedded file is named " + std::string(file_name));
}
}
]])
  target_sources(${target} PRIVATE ${source})
  set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON SKIP_LINTING ON)
endfunction()
