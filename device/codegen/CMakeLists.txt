adjudge_library(codegen PUBLIC adjudge_core)
# NVRTC takes a hundred times longer over a kernel than this library does.
target_compile_options(adjudge_codegen PRIVATE -O0)
adjudge_tests(codegen LINK adjudge_codegen adjudge_launch ${CMAKE_DL_LIBS})
if(TARGET codegen_test)
  # The tests build the CPU form.
  target_compile_definitions(codegen_test PRIVATE ADJUDGE_CXX="${CMAKE_CXX_COMPILER}")
endif()
