# The library is static, so its users link all that it does.
find_dependency(PkgConfig)
find_dependency(Protobuf MODULE)
find_dependency(zstd)
pkg_check_modules(GRPCXX REQUIRED QUIET IMPORTED_TARGET grpc++)
