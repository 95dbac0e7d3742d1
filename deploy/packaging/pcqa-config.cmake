# find_package(pcqa [COMPONENTS core client]) gives the targets pcqa::core and pcqa::client.
# Without COMPONENTS it gives each one that is installed.
include(CMakeFindDependencyMacro)

set(_pcqa_components ${pcqa_FIND_COMPONENTS})
if(NOT _pcqa_components)
  set(_pcqa_components core client)
endif()

foreach(_pcqa_component IN LISTS _pcqa_components)
  set(_pcqa_files ${CMAKE_CURRENT_LIST_DIR}/pcqa-${_pcqa_component})
  if(EXISTS ${_pcqa_files}-targets.cmake)
    include(${_pcqa_files}-dependencies.cmake)
    if(DEFINED pcqa_FOUND AND NOT pcqa_FOUND)
      return()
    endif()
    include(${_pcqa_files}-targets.cmake)
    set(pcqa_${_pcqa_component}_FOUND TRUE)
  elseif(pcqa_FIND_REQUIRED_${_pcqa_component})
    set(pcqa_FOUND FALSE)
    set(pcqa_NOT_FOUND_MESSAGE "The component '${_pcqa_component}' is not installed.")
    return()
  endif()
endforeach()
