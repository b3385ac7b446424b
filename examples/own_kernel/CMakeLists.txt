cmake_minimum_required(VERSION 3.25)
project(own_kernel CXX)
include(FetchContent)  # It takes an installed adjudge if there is one, and otherwise clones it.
FetchContent_Declare(adjudge GIT_REPOSITORY "${ADJUDGE_URL}" GIT_TAG main FIND_PACKAGE_ARGS 0.1)
FetchContent_MakeAvailable(adjudge)
find_package(GTest REQUIRED)
add_executable(own_kernel own_kernel.cpp)
target_link_libraries(own_kernel PRIVATE adjudge::adjudge GTest::gtest_main)
target_compile_definitions(own_kernel PRIVATE HERE="${PROJECT_SOURCE_DIR}")
