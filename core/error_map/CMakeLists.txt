include(../embed_files.cmake)

find_package(absl REQUIRED GLOBAL)
find_package(ZLIB REQUIRED GLOBAL)
find_file(PCQA_STB_TRUETYPE stb/stb_truetype.h REQUIRED)
find_file(PCQA_FONT DejaVuSans.ttf PATHS /usr/share/fonts/truetype/dejavu REQUIRED)
find_file(PCQA_MUSTACHE kainjow/mustache.hpp REQUIRED)
find_path(PCQA_THREE_JS three.min.js PATHS /usr/share/javascript/three REQUIRED)

pcqa_core_library(error_map DEPENDS base cloud geometry metrics search simd
  LINKS absl::strings fmt::fmt ZLIB::ZLIB)

file(GLOB viewer_files CONFIGURE_DEPENDS viewer/page/*)
pcqa_embed_files(pcqa_error_map pcqa::error_map ${PCQA_FONT} ${viewer_files}
  ${PCQA_THREE_JS}/three.min.js ${PCQA_THREE_JS}/examples/js/controls/OrbitControls.js)
