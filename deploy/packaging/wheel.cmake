# What the Python wheel holds, before auditwheel adds the shared libraries.
set(notices ${SKBUILD_METADATA_DIR}/licenses)

# auditwheel expects the system to provide libstdc++, but Debian 12's is too old.
foreach(program pcqa pcqa-server)
  pcqa_embed_cxx_runtime(${program})
endforeach()
set_target_properties(pcqa pcqa-server pcqa_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS pcqa pcqa-server DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
install(TARGETS pcqa_python DESTINATION pcqa COMPONENT wheel)

pcqa_install_notices(${notices} wheel ${server_notices})
file(GLOB nanobind_notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_notice} DESTINATION ${notices}/nanobind COMPONENT wheel)
install(FILES ${PCQA_LASZIP_NOTICE} DESTINATION ${notices}/laszip COMPONENT wheel)
install(CODE "
  set(binaries $<TARGET_FILE:pcqa> $<TARGET_FILE:pcqa-server> $<TARGET_FILE:pcqa_python>)
  set(destination ${notices})
  include(${CMAKE_CURRENT_LIST_DIR}/shared-library-notices.cmake)" COMPONENT wheel)
