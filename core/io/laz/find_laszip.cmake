# Defines the imported target laszip::laszip, and for packaging PCQA_LASZIP_LIBRARY and
# PCQA_LASZIP_NOTICE. If LASzip is not installed, deploy/install-laz puts it into the build tree.
option(PCQA_REQUIRE_LAZ "Fail if LASzip is unavailable, instead of building without LAZ" OFF)

set(laszip_prefix ${CMAKE_BINARY_DIR}/laszip)
macro(pcqa_find_laszip)
  find_path(PCQA_LASZIP_INCLUDE_DIR laszip/laszip_api.h PATHS ${laszip_prefix}/include)
  find_library(PCQA_LASZIP_LINK_NAME laszip PATHS ${laszip_prefix}/lib)
endmacro()

pcqa_find_laszip()
if(NOT PCQA_LASZIP_INCLUDE_DIR OR NOT PCQA_LASZIP_LINK_NAME)
  message(STATUS "Installing LASzip into ${laszip_prefix}")
  execute_process(COMMAND ${CMAKE_CURRENT_LIST_DIR}/../../../deploy/install-laz ${laszip_prefix}
    TIMEOUT 120)
  pcqa_find_laszip()
endif()

if(PCQA_LASZIP_INCLUDE_DIR AND PCQA_LASZIP_LINK_NAME)
  file(REAL_PATH ${PCQA_LASZIP_LINK_NAME} laszip_library)
  file(REAL_PATH ${PCQA_LASZIP_INCLUDE_DIR}/../share/doc/laszip/copyright laszip_notice)
  set(PCQA_LASZIP_LIBRARY ${laszip_library} CACHE INTERNAL "")
  set(PCQA_LASZIP_NOTICE ${laszip_notice} CACHE INTERNAL "")
  add_library(laszip::laszip SHARED IMPORTED GLOBAL)
  set_target_properties(laszip::laszip PROPERTIES
    IMPORTED_LOCATION ${laszip_library}
    INTERFACE_INCLUDE_DIRECTORIES ${PCQA_LASZIP_INCLUDE_DIR})
elseif(PCQA_REQUIRE_LAZ)
  message(FATAL_ERROR "LASzip was not found. Run deploy/install-laz.")
else()
  message(WARNING "LASzip was not found, so LAZ files will be refused. Run deploy/install-laz.")
endif()
