adjudge_library(nvrtc PUBLIC adjudge_core PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(adjudge_nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
# The toolkit that the project is built with is the first choice at run time.
get_target_property(nvrtc_library CUDA::nvrtc IMPORTED_LOCATION)
cmake_path(GET nvrtc_library PARENT_PATH nvrtc_folder)
set_source_files_properties(toolkit.cpp PROPERTIES
  COMPILE_DEFINITIONS "ADJUDGE_NVRTC_FOLDER=\"${nvrtc_folder}\"")
adjudge_program(adjudge_nvrtc_helper adjudge-nvrtc main.cpp adjudge_nvrtc)

# NVRTC has no standard library. These headers give kernels the part that device code can use.
set(headers "${PROJECT_BINARY_DIR}/share/adjudge/include")
foreach(name IN ITEMS cfloat cmath cub/cub.cuh cuda.h)
  configure_file("include/${name}" "${headers}/${name}" COPYONLY)
endforeach()
file(CONFIGURE OUTPUT "${headers}/math.h" CONTENT "#include <cmath>\n")
foreach(name IN ITEMS array bit climits complex cstddef cstdint functional initializer_list
                      limits optional tuple type_traits utility)
  file(CONFIGURE OUTPUT "${headers}/${name}" CONTENT
    "#pragma once\n#include <cuda/std/${name}>\n#include <cuda/std/version>
namespace cuda::std {}\nnamespace std { using namespace ::cuda::std; }\n")
endforeach()
foreach(name IN ITEMS float limits stddef stdint)
  file(CONFIGURE OUTPUT "${headers}/${name}.h" CONTENT "#include <c${name}>\n")
endforeach()
# What device code may call from these is built into the compiler.
set(built_in_assert "")
set(built_in_stdio "using ::printf;")
set(built_in_stdlib "using ::abs; using ::malloc; using ::free;")
set(built_in_string "using ::memcpy; using ::memset;")
foreach(name IN ITEMS assert stdio stdlib string)
  file(CONFIGURE OUTPUT "${headers}/c${name}" CONTENT
    "#pragma once\nnamespace std { using ::size_t; ${built_in_${name}} }\n")
  file(CONFIGURE OUTPUT "${headers}/${name}.h" CONTENT "#include <c${name}>\n")
endforeach()
