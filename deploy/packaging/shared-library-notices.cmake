# An install script. Copies the licence of each Debian library that `binaries` load to `destination`.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${binaries} RESOLVED_DEPENDENCIES_VAR libraries
  CONFLICTING_DEPENDENCIES_PREFIX ignored
  PRE_EXCLUDE_REGEXES "^(ld-linux.*|libc|libdl|libgcc_s|libm|libpthread|librt|libstdc..)\\.so")
list(TRANSFORM libraries REPLACE ".*/" "*/x86_64-linux-gnu/")
# It fails for a library that is not Debian's, and still lists the others.
execute_process(COMMAND dpkg-query --search ${libraries} OUTPUT_VARIABLE owners ERROR_QUIET)
string(REGEX MATCHALL "[a-z0-9+.-]+:amd64" packages "${owners}")
list(TRANSFORM packages REPLACE ":amd64" "")
foreach(package IN LISTS packages)
  file(REAL_PATH /usr/share/doc/${package}/copyright notice)
  file(INSTALL ${notice} DESTINATION ${destination}/${package})
endforeach()
