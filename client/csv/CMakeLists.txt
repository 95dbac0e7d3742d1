find_package(PkgConfig REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET GLOBAL libutf8proc)

pcqa_sources(sources .)
pcqa_library(pcqa_csv ${sources})
target_link_libraries(pcqa_csv PRIVATE PkgConfig::UTF8PROC)
