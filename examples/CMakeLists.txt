find_package(ZLIB REQUIRED)

# Not one of `programs`, so that ci/check does not build it. It finds the kernels from build/bin.
add_executable(recover_phantom
  recover_phantom/main.cpp recover_phantom/picture.cpp recover_phantom/scanner.cpp)
target_link_libraries(recover_phantom PRIVATE adjudge_launch ZLIB::ZLIB)
set_target_properties(recover_phantom PROPERTIES
  OUTPUT_NAME recover-phantom RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

adjudge_tests(examples LINK adjudge_core ZLIB::ZLIB NEEDS recover_phantom)
