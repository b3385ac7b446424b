# An ordinary CUDA project, which knows nothing of adjudge. docs/run.md runs its tests with no GPU.
cmake_minimum_required(VERSION 3.29)
project(sums LANGUAGES CXX CUDA)
enable_testing()

add_executable(sum sum.cu)
add_test(NAME with_barrier COMMAND sum)
add_test(NAME without_barrier COMMAND sum hasty)
