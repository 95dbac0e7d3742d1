# pcqa_core_library(NAME [EXCLUDE SUBDIRECTORY] [DEPENDS CORE_LIBRARY...] [LINKS LIBRARY...])
#
# Defines the target pcqa_NAME from the sources in and below the current directory. DEPENDS names
# other core libraries, without the prefix. LINKS names the libraries that only its sources use.
function(pcqa_core_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXCLUDE" "DEPENDS;LINKS")
  set(target pcqa_${name})
  set_property(GLOBAL APPEND PROPERTY PCQA_CORE_LIBRARIES ${name})
  list(TRANSFORM arg_DEPENDS PREPEND pcqa_)
  pcqa_sources(sources .)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "/${name}/(\\./)?${arg_EXCLUDE}/")
  endif()
  if(NOT sources)
    pcqa_header_library(${target})
    target_link_libraries(${target} INTERFACE ${arg_DEPENDS} ${arg_LINKS})
    return()
  endif()

  pcqa_library(${target} ${sources})
  target_link_libraries(${target} PUBLIC ${arg_DEPENDS} PRIVATE ${arg_LINKS})
  # Without implicit fused multiply-adds, every instruction set computes equal distances.
  target_compile_options(${target} PRIVATE -ffp-contract=off -fno-math-errno)
  # The kernels store vectors in arrays, which sizeless vectors (SVE) do not allow. Processors with
  # SSSE3 but not SSE4 are too rare to justify the build time.
  target_compile_definitions(${target} PRIVATE
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
  pcqa_configure_kernels(${sources})
endfunction()

# A file of SIMD kernels includes itself once for each instruction set, so it is compiled alone.
function(pcqa_configure_kernels)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} is_kernel REGEX "define HWY_TARGET_INCLUDE")
    if(NOT is_kernel)
      continue()
    endif()
    set_source_files_properties(${source} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
      set_property(SOURCE ${source} PROPERTY COMPILE_OPTIONS
        # By default structs of vectors are copied 16 bytes at a time, which stalls each full load.
        -mmove-max=512
        # This pass keeps two copies of each integer accumulator, which then spill.
        -fno-tree-pre
        # By default structs are cleared with `rep stos`, which has a high start-up cost.
        -mmemset-strategy=vector_loop:2048:noalign,libcall:-1:noalign)
    endif()
  endforeach()
endfunction()
