adjudge_library(codegen PUBLIC adjudge_core)
# Even so, NVRTC takes far longer over a kernel than this library does.
target_compile_options(adjudge_codegen PRIVATE -O0)

adjudge_tests(codegen LINK adjudge_codegen adjudge_reference adjudge_runtime NEEDS adjudge_nvrtc_helper)
if(TARGET codegen_test)
  # The tests build what the compiler writes. Warp's examples lie beside its copy of PNanoVDB.h.
  target_compile_definitions(codegen_test PRIVATE ADJUDGE_CXX="${CMAKE_CXX_COMPILER}"
    ADJUDGE_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}" ADJUDGE_WARP_EXAMPLES="${PNanoVDB_INCLUDE_DIR}/../examples")
endif()
