foreach(package draco fmt hwy liblzf ZLIB zstd)
  find_package(${package} REQUIRED)
endforeach()
target_link_libraries(${program} PRIVATE
  draco::draco fmt::fmt hwy::hwy liblzf::liblzf ZLIB::ZLIB zstd::libzstd_shared)
target_link_libraries(${program} PRIVATE pcqa_test_scoring)
