cmake_minimum_required(VERSION 3.16)
project(myapp CXX)
find_package(Tenon 0.1 REQUIRED)

foreach(program myapp myapp_info)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE Tenon::base)
endforeach()

tenon_add_component(greeter bold SOURCES bold.cpp APPLICATION myapp DESTINATION bin)
tenon_add_component(greeter plain SOURCES plain.cpp APPLICATION myapp DESTINATION bin)
