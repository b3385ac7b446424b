# c-blosc 1 ships no CMake package. Defines Blosc::Blosc.
find_path(Blosc_INCLUDE_DIR blosc.h)
find_library(Blosc_LIBRARY blosc)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(Blosc REQUIRED_VARS Blosc_LIBRARY Blosc_INCLUDE_DIR)

if(Blosc_FOUND AND NOT TARGET Blosc::Blosc)
  add_library(Blosc::Blosc INTERFACE IMPORTED)
  target_include_directories(Blosc::Blosc INTERFACE "${Blosc_INCLUDE_DIR}")
  target_link_libraries(Blosc::Blosc INTERFACE "${Blosc_LIBRARY}")
endif()
