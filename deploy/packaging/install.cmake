# What `cmake --install` installs. Each component is one .deb file; see debs.cmake.
include(CMakePackageConfigHelpers)

set(deploy ${PROJECT_SOURCE_DIR}/deploy)
set(headers ${CMAKE_INSTALL_INCLUDEDIR}/pcqa)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/pcqa)

# Exports each `pcqa_NAME` as `pcqa::NAME`, for `find_package(pcqa COMPONENTS <library>)`.
function(pcqa_export library)
  foreach(name ${library} ${ARGN})
    set_target_properties(pcqa_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS pcqa_${name} EXPORT pcqa-${library}-targets COMPONENT ${library}_dev)
  endforeach()
  install(EXPORT pcqa-${library}-targets NAMESPACE pcqa:: DESTINATION ${package}
          COMPONENT ${library}_dev)
  install(FILES ${deploy}/packaging/pcqa-${library}-dependencies.cmake DESTINATION ${package}
          COMPONENT ${library}_dev)
endfunction()

# Installs the given public headers, and every project header that they include.
function(pcqa_install_headers component)
  set(pending ${ARGN})
  while(pending)
    list(POP_FRONT pending header)
    if(header IN_LIST installed)
      continue()
    endif()
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH directory)
    install(FILES ${header} DESTINATION ${headers}/${directory} COMPONENT ${component})
    file(STRINGS ${header} includes REGEX "^#include \"(client|core)/")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND pending ${includes})
  endwhile()
endfunction()

# Each program has its own copy of the C++ runtime, so that it runs where GCC 16 is not installed.
# Linking that statically would put two in one process, since Debian's libraries load the shared one.
function(pcqa_install_program program component)
  # The build tree has the same layout. CMake would otherwise pad its search path with empty
  # entries, which stand for the working directory.
  set_target_properties(${program} PROPERTIES
    INSTALL_RPATH $ORIGIN/../lib/${program} BUILD_WITH_INSTALL_RPATH ON)
  pcqa_embed_libgcc_routines(${program})
  set(runtime ${PROJECT_BINARY_DIR}/lib/${program}/libstdc++.so.6)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/${program})
  execute_process(COMMAND ${CMAKE_STRIP} --strip-unneeded -o ${runtime} ${cxx_runtime}
    COMMAND_ERROR_IS_FATAL ANY)
  install(TARGETS ${program} COMPONENT ${component})
  install(FILES ${runtime} DESTINATION lib/${program} COMPONENT ${component})
  pcqa_install_notices(${CMAKE_INSTALL_DATADIR}/doc/${program} ${component} ${${component}_notices})
endfunction()

pcqa_install_program(pcqa client)
# Under this name, the command runs `pcqa pc-error`.
install(CODE "file(CREATE_LINK pcqa \$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_BINDIR}/pc_error SYMBOLIC)"
        COMPONENT client)

pcqa_install_program(pcqa-server server)
# Debian 12 has no LASzip, so the server and the core library each have a copy.
if(TARGET laszip::laszip)
  set(laszip ${PROJECT_BINARY_DIR}/lib/pcqa-server/liblaszip.so.8)
  file(COPY_FILE ${PCQA_LASZIP_LIBRARY} ${laszip} ONLY_IF_DIFFERENT)
  install(FILES ${laszip} DESTINATION lib/pcqa-server COMPONENT server)
  install(FILES ${laszip} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pcqa-core COMPONENT core_dev)
  set(documentation ${CMAKE_INSTALL_DATADIR}/doc)
  install(FILES ${PCQA_LASZIP_NOTICE} DESTINATION ${documentation}/pcqa-server/laszip COMPONENT server)
  install(FILES ${PCQA_LASZIP_NOTICE} DESTINATION ${documentation}/libpcqa-core-dev/laszip
          COMPONENT core_dev)
endif()
install(FILES ${deploy}/systemd/pcqa-server.service DESTINATION lib/systemd/system COMPONENT server)
install(DIRECTORY ${deploy}/monitoring DESTINATION ${CMAKE_INSTALL_DATADIR}/pcqa COMPONENT server)

pcqa_export(client service_proto)
pcqa_install_headers(client_dev client/library/client.h client/library/session.h)
install(FILES proto/pcqa/v1/service.proto ${PROJECT_BINARY_DIR}/proto/pcqa/v1/service.pb.h
        DESTINATION ${headers}/pcqa/v1 COMPONENT client_dev)
write_basic_package_version_file(pcqa-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${deploy}/packaging/pcqa-config.cmake ${PROJECT_BINARY_DIR}/pcqa-config-version.cmake
        DESTINATION ${package} COMPONENT client_dev)

get_property(core_libraries GLOBAL PROPERTY PCQA_CORE_LIBRARIES)
pcqa_export(core model_proto ${core_libraries})
pcqa_install_headers(core_dev core/base/error.h core/base/workers.h core/cloud/pcl_cloud.h
  core/engine/decode_options.h core/engine/scorer.h core/io/decode.h core/io/make_cloud.h
  core/io/sources.h core/model/model_store.h)
