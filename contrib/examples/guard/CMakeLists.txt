# With Tenon's prefix in $PREFIX:
#   cmake -B build -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build build && cmake --install build --prefix $PREFIX
cmake_minimum_required(VERSION 3.16)
project(guard CXX)
find_package(Tenon REQUIRED)
tenon_add_component(storage guard SOURCES guard.cpp)
