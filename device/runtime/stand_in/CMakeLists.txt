# A CUDA driver for tests, built on the emulator: build/tests/libstand_in_driver.so.
add_library(stand_in_driver MODULE device.cpp kernels.cpp memory.cpp)
target_include_directories(stand_in_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(stand_in_driver PRIVATE adjudge_runtime)
target_link_options(stand_in_driver PRIVATE "LINKER:--exclude-libs,ALL")
set_target_properties(stand_in_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
