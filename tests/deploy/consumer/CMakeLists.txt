# A project of its own, which the checks build against an installed pcqa.
cmake_minimum_required(VERSION 4.4)
project(consumer CXX)

find_package(pcqa 0.1 REQUIRED COMPONENTS client OPTIONAL_COMPONENTS core)

add_executable(score_on_server score_on_server.cpp)
target_link_libraries(score_on_server PRIVATE pcqa::client)

if(pcqa_core_FOUND)
  add_executable(score_in_process score_in_process.cpp)
  target_link_libraries(score_in_process PRIVATE pcqa::core)
endif()
