# LibTorch's package warns of a profiler library that it does not need.
block(PROPAGATE TORCH_LIBRARIES)
  set(CMAKE_MESSAGE_LOG_LEVEL ERROR)
  find_package(Torch REQUIRED)
endblock()

adjudge_families()
adjudge_library(torch PUBLIC adjudge_oracles ${TORCH_LIBRARIES})
# The work happens inside LibTorch, and its headers are slow enough to compile as it is.
target_compile_options(adjudge_torch PRIVATE -O0)
set_target_properties(adjudge_torch PROPERTIES UNITY_BUILD_MODE BATCH UNITY_BUILD_BATCH_SIZE 0)
adjudge_program(adjudge_torch_worker adjudge-torch main.cpp adjudge_torch)
