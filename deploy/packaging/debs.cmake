# The .deb files that `cmake --workflow packages` puts in build/packages.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/../packages)
set(CPACK_PACKAGE_CONTACT "The pcqa project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Perceptual quality scores for compressed point clouds")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
# Whatever the builder's umask, everyone can read the directories.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_CLIENT_PACKAGE_NAME pcqa)
set(CPACK_DEBIAN_CLIENT_DESCRIPTION "The pcqa command. Without --server, it needs pcqa-server.")
# Not "Recommends", which apt would install, and PCL with it.
set(CPACK_DEBIAN_CLIENT_PACKAGE_SUGGESTS "pcqa-server, ca-certificates")

set(CPACK_DEBIAN_SERVER_PACKAGE_NAME pcqa-server)
set(CPACK_DEBIAN_SERVER_DESCRIPTION "The gRPC server, its systemd unit, dashboard and alerts.")
set(CPACK_DEBIAN_SERVER_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_LIST_DIR}/postinst ${CMAKE_CURRENT_LIST_DIR}/prerm)

set(CPACK_DEBIAN_CLIENT_DEV_PACKAGE_NAME libpcqa-client-dev)
set(CPACK_DEBIAN_CLIENT_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_CLIENT_DEV_DESCRIPTION "The C++ library pcqa::client, which calls a server.")
set(CPACK_DEBIAN_CLIENT_DEV_PACKAGE_DEPENDS "libgrpc++-dev, libprotobuf-dev, libzstd-dev")

set(CPACK_DEBIAN_CORE_DEV_PACKAGE_NAME libpcqa-core-dev)
set(CPACK_DEBIAN_CORE_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_CORE_DEV_DESCRIPTION "The C++ library pcqa::core, which scores in its own process.")
# The client's package holds pcqa-config.cmake.
set(CPACK_DEBIAN_CORE_DEV_PACKAGE_DEPENDS "libpcqa-client-dev (= ${PROJECT_VERSION}), \
libdraco-dev, libeigen3-dev, libfmt-dev, libhwy-dev, libpcl-dev, libabsl-dev, \
zlib1g-dev")

include(CPack)
