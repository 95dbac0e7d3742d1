find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

pcqa_sources(sources bindings)
nanobind_add_module(pcqa_python STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(pcqa_python PRIVATE pcqa_analysis pcqa_client pcqa_cuda pcqa_translation)

# Links a private copy of GCC 16's libstdc++ into `target`, and exports no symbol of any archive.
function(pcqa_embed_cxx_runtime target)
  target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL)
  pcqa_embed_libgcc_routines(${target})
endfunction()

# Python has usually loaded the system's older C++ runtime already.
pcqa_embed_cxx_runtime(pcqa_python)

# The build tree has an importable package: put this directory on PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/package/pcqa)
set_target_properties(pcqa_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/pcqa pcqa/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/pcqa/${module} ${package}/${module} SYMBOLIC)
endforeach()
