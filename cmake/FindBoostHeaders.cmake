# Boost's headers alone come without its CMake package. Defines Boost::headers.
find_path(BoostHeaders_INCLUDE_DIR boost/multiprecision/mpfr.hpp)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(BoostHeaders REQUIRED_VARS BoostHeaders_INCLUDE_DIR)

if(BoostHeaders_FOUND AND NOT TARGET Boost::headers)
  add_library(Boost::headers INTERFACE IMPORTED)
  target_include_directories(Boost::headers INTERFACE "${BoostHeaders_INCLUDE_DIR}")
endif()
