# The Debian packages whose code or data is compiled into each program.
set(client_notices libabsl-dev libcli11-dev libgrpc-dev libkainjow-mustache-dev libprotobuf-dev
  libre2-dev libutfcpp-dev nlohmann-json3-dev)
set(server_notices ${client_notices} fonts-dejavu-core libeigen3-dev libhwy-dev libjs-three
  libboost-dev libnanoflann-dev libpcl-dev libstb-dev)

# Installs the licences of libstdc++ and of the given Debian packages below `destination`.
function(pcqa_install_notices destination component)
  install(FILES ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/libstdc++-notice RENAME copyright
          DESTINATION ${destination}/libstdc++ COMPONENT ${component})
  foreach(package IN LISTS ARGN)
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} OPTIONAL DESTINATION ${destination}/${package} COMPONENT ${component})
  endforeach()
endfunction()
