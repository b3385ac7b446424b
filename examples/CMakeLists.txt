find_package(ZLIB REQUIRED)

# Not one of `programs`, so that ci/check does not build it. It finds the kernels from build/bin.
add_executable(recover_phantom
  recover_phantom/main.cpp recover_phantom/picture.cpp recover_phantom/scanner.cpp)
target_link_libraries(recover_phantom PRIVATE adjudge_launch ZLIB::ZLIB)
set_target_properties(recover_phantom PROPERTIES
  OUTPUT_NAME recover-phantom RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

adjudge_tests(examples LINK adjudge_core ZLIB::ZLIB NEEDS recover_phantom)

if(ADJUDGE_TESTS)
  # These are projects of their own. This target only tells clang-tidy how they compile.
  add_library(own_examples OBJECT EXCLUDE_FROM_ALL
    own_kernel/own_kernel.cpp own_op/own_op.cpp plain_main/plain_main.cpp)
  target_link_libraries(own_examples PRIVATE adjudge::adjudge GTest::gtest)
  target_compile_definitions(own_examples PRIVATE HERE=".")

  foreach(way IN ITEMS installed fetched)
    add_test(NAME Package.${way}
      COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package_test/run.sh" ${way} "${PROJECT_BINARY_DIR}")
    # Without ccache, each fetched project compiles the library anew.
    set_tests_properties(Package.${way} PROPERTIES TIMEOUT 3600)
  endforeach()
  add_test(NAME Docs.tutorial
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package_test/tutorial.sh" "${PROJECT_BINARY_DIR}/bin")
  add_test(NAME Docs.ctest COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package_test/ctest.sh"
    "${PROJECT_BINARY_DIR}/bin" "${CUDAToolkit_NVCC_EXECUTABLE}" "${CMAKE_CXX_COMPILER}")
  # The recipe names the pinned environment and its build folder.
  if(DEFINED ENV{ADJUDGE_ENV} AND PROJECT_BINARY_DIR STREQUAL "${PROJECT_SOURCE_DIR}/build")
    add_test(NAME Package.recipe COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/package_test/recipe.sh")
  endif()
endif()
