# Inside another project, adjudge keeps to its own optimisation, warnings and include path.
# Unoptimised, the emulator is too slow to use, and under -ffast-math the bounds are wrong. Flags that
# set the ABI stay. Nothing here reaches beyond this project's folders.
set(unwanted "-(O[^ ]*|W[^ ,]*|ffast-math|ffinite-math-only|funsafe-math-optimizations)")
separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
foreach(flag IN LISTS flags)
  if(flag MATCHES "^${unwanted}$")
    string(REPLACE " ${flag} " " " CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS} ")
  endif()
endforeach()
string(APPEND CMAKE_CXX_FLAGS " -O2")
foreach(type IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
  string(TOUPPER "${type}" type)
  set(CMAKE_CXX_FLAGS_${type} "")
endforeach()

get_directory_property(options COMPILE_OPTIONS)
list(FILTER options EXCLUDE REGEX "^${unwanted}$")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}" INCLUDE_DIRECTORIES "")

# A Debug build would also turn on TBB's assertions. A project that has found TBB keeps its choice.
if(NOT TARGET TBB::tbb)
  find_package(TBB REQUIRED)
  set_property(TARGET TBB::tbb PROPERTY INTERFACE_COMPILE_DEFINITIONS)
endif()
