add_subdirectory(nvrtc)

adjudge_library(runtime EXCLUDE "^nvrtc/"
  PUBLIC adjudge_core adjudge_emulator PRIVATE adjudge_nvrtc)
target_include_directories(adjudge_runtime SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
add_dependencies(adjudge_runtime adjudge_nvrtc_helper)

if(ADJUDGE_TESTS)
  find_package(MPFR REQUIRED)
  adjudge_tests(runtime LINK adjudge_runtime MPFR::MPFR NEEDS stand_in_driver)
endif()
