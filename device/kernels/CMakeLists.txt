# Programs find the kernels in ../share/adjudge/kernels. In the build tree that is the source
# folder, so a changed kernel needs no rebuild.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/adjudge")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/share/adjudge/kernels" SYMBOLIC)

file(GLOB family_lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS family_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

# The gate compiles kernels with NVRTC. This shows that nvcc and ptxas take them too, without a
# warning or a spill, on each architecture.
if(ADJUDGE_TESTS)
  file(GLOB samples CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */sample.cu)
  foreach(sample IN LISTS samples)
    cmake_path(GET sample PARENT_PATH family)
    add_custom_command(OUTPUT ${family}.fatbin
      COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}" -std=c++17 --fatbin
              -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
              -gencode arch=compute_100,code=sm_100
              -Werror all-warnings -Xptxas --warn-on-spills
              # Last, or the stand-ins for NVRTC there would hide the toolkit's own headers.
              "-Xcompiler=-idirafter,${PROJECT_BINARY_DIR}/share/adjudge/include" -MD -MF ${family}.d
              "${CMAKE_CURRENT_SOURCE_DIR}/${sample}" -o ${family}.fatbin
      DEPENDS ${sample} DEPFILE ${family}.d VERBATIM)
    list(APPEND fatbins ${family}.fatbin)
  endforeach()
  add_custom_target(nvcc_samples ALL DEPENDS ${fatbins})
endif()
