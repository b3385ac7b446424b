# lib/libadjudge-cuda.so stands for NVIDIA's runtime, driver and cuBLAS at once.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(LZ4_LIBRARY lz4 REQUIRED)
find_library(CUDA_DRIVER_STUB cuda REQUIRED NO_DEFAULT_PATH
  PATHS "${CUDAToolkit_TARGET_DIR}" "${CUDAToolkit_LIBRARY_DIR}" PATH_SUFFIXES lib/stubs stubs)

set(exports "${ADJUDGE_GENERATED}/device/substitutes")
add_custom_command(OUTPUT "${exports}/exports.cpp" "${exports}/names.inc"
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/exports.py" "${exports}" "${CMAKE_NM}"
          "${CUDAToolkit_TARGET_DIR}/include" "${CUDA_DRIVER_STUB}" "$<TARGET_FILE:CUDA::cudart>"
          "$<TARGET_FILE:CUDA::cublas>" "$<TARGET_FILE:CUDA::cublasLt>"
  DEPENDS exports.py VERBATIM)
add_custom_target(substitute_exports DEPENDS "${exports}/names.inc")
add_dependencies(generated_headers substitute_exports)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$|^loader/")
add_library(adjudge_substitute SHARED ${sources})
adjudge_unite_folders(adjudge_substitute)
target_sources(adjudge_substitute PRIVATE "${exports}/exports.cpp")
set_source_files_properties("${exports}/exports.cpp" PROPERTIES COMPILE_OPTIONS -O0)
add_dependencies(adjudge_substitute substitute_exports)
target_include_directories(adjudge_substitute SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# The emulator takes the time, so optimising this any further only slows the build.
target_compile_options(adjudge_substitute PRIVATE -Og -Wno-deprecated-declarations)
# These two are where a call of cuBLAS takes its time.
set_source_files_properties(blas/matrix.cpp blas/product.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;$<$<BOOL:${ADJUDGE_CPU}>:-march=${ADJUDGE_CPU}>")
target_link_libraries(adjudge_substitute PRIVATE
  adjudge_options adjudge_emulator "${ZSTD_LIBRARY}" "${LZ4_LIBRARY}" ${CMAKE_DL_LIBS})
# A program may bring an older C++ library than ours, so this one needs none, and shows none.
target_link_options(adjudge_substitute PRIVATE -static-libstdc++ LINKER:--as-needed
  LINKER:-Bsymbolic LINKER:-z,nodelete
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/versions.map" LINKER:--exclude-libs,ALL)
# With no name of its own, it is linked under whichever of NVIDIA's it is found by.
set_target_properties(adjudge_substitute PROPERTIES OUTPUT_NAME adjudge-cuda NO_SONAME ON
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/versions.map")

add_library(adjudge_loader MODULE loader/audit.cpp loader/nvrtc.cpp)
target_include_directories(adjudge_loader PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_options(adjudge_loader PRIVATE -O2 -fno-builtin -fno-exceptions -fno-stack-protector
  -fno-sanitize=all)
target_link_options(adjudge_loader PRIVATE -nostdlib -fno-sanitize=all)
set_target_properties(adjudge_loader PROPERTIES OUTPUT_NAME adjudge-loader)

foreach(library adjudge_substitute adjudge_loader)
  adjudge_output_folder(${library} LIBRARY lib)
  add_dependencies(programs ${library})
endforeach()

# `adjudge run FILE.cu` in the build tree uses the build's compilers.
file(WRITE "${PROJECT_BINARY_DIR}/share/adjudge/nvcc-command"
  "${CUDAToolkit_NVCC_EXECUTABLE}\n-ccbin\n${CMAKE_CXX_COMPILER}")

if(ADJUDGE_TESTS)
  include(Scenarios)
  adjudge_scenarios("${PROJECT_SOURCE_DIR}/device")
endif()
