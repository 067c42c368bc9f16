# Builds the algorithms once for each instruction set, and an extension module around each build.
# docs/architecture.md says why they cannot share one module.
cmake_minimum_required(VERSION 3.26)
project(sightkit LANGUAGES CXX)

option(SIGHTKIT_PYTHON "Build the Python extension modules" ${PROJECT_IS_TOP_LEVEL})
option(SIGHTKIT_STRICT "Turn compiler warnings on, as errors" OFF)

set(flags_baseline "")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64|ARM64)$")
  set(all_levels baseline dotprod)
  set(flags_dotprod -march=armv8.2-a+dotprod)
else()
  set(all_levels baseline avx2 avx2vnni avx512)
  set(flags_avx2 -march=x86-64-v3)
  set(flags_avx2vnni -march=x86-64-v3 -mavxvnni)
  set(flags_avx512 -march=x86-64-v4 -mavx512vnni -mprefer-vector-width=512)
endif()
set(SIGHTKIT_LEVELS "${all_levels}" CACHE STRING "The instruction sets of the Python modules")
set(SIGHTKIT_CORE_LEVEL baseline CACHE STRING "The instruction set of sightkit::core")

foreach(level IN LISTS SIGHTKIT_LEVELS SIGHTKIT_CORE_LEVEL)
  if(NOT level IN_LIST all_levels)
    message(FATAL_ERROR "'${level}' is none of this platform's instruction sets: ${all_levels}")
  endif()
endforeach()
if(CMAKE_CXX_COMPILER_ID STREQUAL MSVC OR
   (CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12))
  message(FATAL_ERROR "sightkit needs the vector extensions of g++ 12 or later, or of Clang")
endif()

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(Eigen3 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

# What the algorithms and everything that calls them must agree on.
add_library(sightkit_settings INTERFACE)
target_compile_features(sightkit_settings INTERFACE cxx_std_20)
target_include_directories(sightkit_settings INTERFACE cpp)
target_compile_definitions(sightkit_settings INTERFACE EIGEN_MAX_ALIGN_BYTES=64)
target_link_libraries(sightkit_settings INTERFACE Eigen3::Eigen Threads::Threads)

add_compile_options(-fno-math-errno -fno-trapping-math -Wno-psabi)
if(SIGHTKIT_STRICT)
  add_compile_options(-Wall -Wextra -Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # The AVX-512 headers of g++ 12 trip these themselves.
  add_compile_options(-Wno-maybe-uninitialized -Wno-uninitialized)
endif()

file(GLOB_RECURSE algorithms CONFIGURE_DEPENDS cpp/sightkit/*.cpp)

function(add_algorithms name kind level)
  add_library(${name} ${kind} EXCLUDE_FROM_ALL ${algorithms})
  target_link_libraries(${name} PUBLIC sightkit_settings)
  # Eigen's fast mode approximates square roots.
  target_compile_definitions(${name} PRIVATE EIGEN_FAST_MATH=0)
  target_compile_options(${name} PRIVATE ${flags_${level}})
  target_precompile_headers(${name} PRIVATE <Eigen/Core> <algorithm> <functional> <memory> <vector>)
endfunction()

add_algorithms(sightkit_core STATIC ${SIGHTKIT_CORE_LEVEL})
add_library(sightkit::core ALIAS sightkit_core)

if(SIGHTKIT_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)

  pybind11_add_module(_cpu NO_EXTRAS cpp/bindings/cpu.cpp)
  target_compile_features(_cpu PRIVATE cxx_std_20)
  target_compile_options(_cpu PRIVATE -O1)
  install(TARGETS _cpu DESTINATION sightkit/_native)

  file(GLOB bindings CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  list(FILTER bindings EXCLUDE REGEX "/cpu.cpp$")
  add_library(bindings OBJECT ${bindings})
  target_link_libraries(bindings PRIVATE sightkit_settings pybind11::module)
  target_compile_options(bindings PRIVATE -O1)
  target_compile_definitions(bindings PRIVATE
    SIGHTKIT_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
    SIGHTKIT_EIGEN_VERSION="${Eigen3_VERSION}")
  set_target_properties(bindings PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

  foreach(level IN LISTS SIGHTKIT_LEVELS)
    add_algorithms(algorithms_${level} OBJECT ${level})
    # The linker keeps the first copy of an inline function, so the bindings go last.
    pybind11_add_module(module_${level} NO_EXTRAS
      $<TARGET_OBJECTS:algorithms_${level}> $<TARGET_OBJECTS:bindings>)
    target_link_libraries(module_${level} PRIVATE Threads::Threads)
    set_target_properties(module_${level} PROPERTIES
      OUTPUT_NAME _sightkit_core LIBRARY_OUTPUT_DIRECTORY ${level} LINKER_LANGUAGE CXX)
    install(TARGETS module_${level} DESTINATION sightkit/_native/${level})
  endforeach()
endif()
