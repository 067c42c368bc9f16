cmake_minimum_required(VERSION 3.26)
project(stripes LANGUAGES CXX)

add_subdirectory(../.. sightkit)  # Wherever your copy of sightkit lies.

add_executable(stripes stripes.cpp)
target_link_libraries(stripes PRIVATE sightkit::core)
