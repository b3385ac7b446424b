cmake_minimum_required(VERSION 3.25)
project(adjudge VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Verifies differentiable CUDA kernels against high-precision references")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")

option(ADJUDGE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ADJUDGE_TORCH "Build the LibTorch worker behind --impl torch" ON)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(TBB REQUIRED)
find_package(CUDAToolkit 13.0 REQUIRED)

include(Layers)

add_subdirectory(core)
add_subdirectory(device)
add_subdirectory(reference)
add_subdirectory(oracles)
add_subdirectory(properties)
add_subdirectory(reports)
add_subdirectory(bench)
add_subdirectory(cli)
add_subdirectory(examples)
add_subdirectory(testing)

if(PROJECT_IS_TOP_LEVEL)
  include(Package)
endif()
