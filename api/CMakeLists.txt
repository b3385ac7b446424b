# What other projects use: the targets adjudge::adjudge and adjudge::kernels.
adjudge_library(api PUBLIC adjudge_launch adjudge_properties adjudge_reports)
adjudge_tests(api LINK adjudge_api NEEDS stand_in_driver)

# Copies a header to include/adjudge, and what it includes to include/adjudge/detail, so that no
# folder of ours, such as core/, meets one of a user's.
set(include "${PROJECT_BINARY_DIR}/include")
function(publish_header header)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${header}")
  file(READ "${PROJECT_SOURCE_DIR}/${header}" text)
  string(REGEX MATCHALL "#include \"[^\"]+" includes "${text}")
  list(TRANSFORM includes REPLACE "#include \"" "")
  foreach(included IN LISTS includes)
    publish_header("${included}")
  endforeach()
  string(REGEX REPLACE "#include \"([^\"]+)\"" "#include <adjudge/detail/\\1>" text "${text}")
  string(REPLACE "adjudge/detail/api/" "adjudge/" text "${text}")
  string(REPLACE "detail/api/" "" path "${include}/adjudge/detail/${header}")
  file(CONFIGURE OUTPUT "${path}" CONTENT "@text@" @ONLY)
endfunction()
publish_header(api/gtest.hpp)

# One shared library, so that a user needs none of our dependencies' packages, and it can find the
# kernels from its own place. Users call more of the core and the reference than we do.
add_library(adjudge_shared SHARED $<TARGET_OBJECTS:adjudge_api> $<TARGET_OBJECTS:adjudge_core>
  $<TARGET_OBJECTS:adjudge_reference>)
add_library(adjudge::adjudge ALIAS adjudge_shared)
target_link_libraries(adjudge_shared PRIVATE adjudge_api)
target_link_options(adjudge_shared PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
# A linker with a sysroot, as conda's is, does not follow the library's own search path to what it
# needs. And a user's program must load the C++ runtime that lies there, not an older one.
cmake_path(GET MPFR_LIBRARY PARENT_PATH dependencies)
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /lib OUTPUT_VARIABLE folders)
list(APPEND folders "${dependencies}")
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  target_link_options(adjudge_shared INTERFACE "LINKER:-rpath-link=${folder}" "LINKER:-rpath=${folder}")
endforeach()
target_compile_features(adjudge_shared INTERFACE cxx_std_20)
target_include_directories(adjudge_shared SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${include}>" "$<INSTALL_INTERFACE:include>")
set_target_properties(adjudge_shared PROPERTIES OUTPUT_NAME adjudge EXPORT_NAME adjudge
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
adjudge_output_folder(adjudge_shared LIBRARY lib)

# NanoVDB's header gets a folder of its own: its neighbours in share/ would hide the real <cmath>.
file(MAKE_DIRECTORY "${include}/adjudge/third_party")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/device/kernels" "${include}/adjudge/kernels" SYMBOLIC)
configure_file("${PROJECT_BINARY_DIR}/share/adjudge/include/nanovdb/PNanoVDB.h"
  "${include}/adjudge/third_party/nanovdb/PNanoVDB.h" COPYONLY)
add_library(adjudge_kernels INTERFACE)
add_library(adjudge::kernels ALIAS adjudge_kernels)
target_include_directories(adjudge_kernels SYSTEM INTERFACE
  "$<BUILD_INTERFACE:${include};${include}/adjudge/third_party>"
  "$<INSTALL_INTERFACE:include>" "$<INSTALL_INTERFACE:include/adjudge/third_party>")
set_target_properties(adjudge_kernels PROPERTIES EXPORT_NAME kernels)
