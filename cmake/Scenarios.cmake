# adjudge_scenarios(FOLDER): each NAME_test.cu under it becomes the program build/tests/NAME_test,
# and the test Scenarios.NAME. A line "// nvcc: FLAGS" in the file replaces the default target.
function(adjudge_scenarios folder)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS "${folder}/*_test.cu")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    cmake_path(GET file PARENT_PATH beside)
    file(STRINGS "${file}" flags REGEX "^// nvcc: ")
    string(REPLACE "// nvcc: " "" flags "${flags}")
    separate_arguments(flags UNIX_COMMAND "${flags}")
    if(NOT flags)
      set(flags -gencode arch=compute_80,code=compute_80)
    endif()
    set(program "${PROJECT_BINARY_DIR}/tests/${name}")
    cmake_path(GET CUDA_DRIVER_STUB PARENT_PATH stubs)
    add_custom_command(OUTPUT "${program}" WORKING_DIRECTORY "${beside}"
      COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++17 -g -lineinfo
              -cudart shared -Wno-deprecated-declarations -I "${PROJECT_SOURCE_DIR}" "${file}"
              ${flags} -L "${stubs}" -lcuda -lpthread -ldl -lrt -MD -MF "${program}.d" -o "${program}"
      DEPENDS "${file}" DEPFILE "${program}.d" VERBATIM)
    add_custom_target(${name}_program ALL DEPENDS "${program}")
    string(REGEX REPLACE "_test$" "" topic ${name})
    add_test(NAME Scenarios.${topic} COMMAND Python3::Interpreter
      "${PROJECT_SOURCE_DIR}/testing/scenarios.py" "${PROJECT_BINARY_DIR}" "${file}")
  endforeach()
endfunction()
