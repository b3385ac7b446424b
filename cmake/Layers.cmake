# How a folder becomes a target. Sources are globbed, so adding a file or a family edits no list.

set(ADJUDGE_GENERATED "${PROJECT_BINARY_DIR}/generated")

add_library(adjudge_options INTERFACE)
target_include_directories(adjudge_options INTERFACE "${PROJECT_SOURCE_DIR}" "${ADJUDGE_GENERATED}")
# The host compiler must not fuse operations: the emulator and the bounds count every rounding.
target_compile_options(adjudge_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -ffp-contract=off -fno-semantic-interposition)
target_link_libraries(adjudge_options INTERFACE fmt::fmt Threads::Threads)

set(ADJUDGE_SANITIZERS -fsanitize=address,undefined -fno-sanitize-recover=all)
set(ADJUDGE_SANITIZED_OPTIONS "SHELL:-Og -g1 -DXXH_NO_INLINE_HINTS" ${ADJUDGE_SANITIZERS})
if(ADJUDGE_SANITIZE)
  add_compile_options(${ADJUDGE_SANITIZED_OPTIONS})
  add_link_options(${ADJUDGE_SANITIZERS})
endif()

# These names could be taken in another project.
if(PROJECT_IS_TOP_LEVEL OR ADJUDGE_TESTS)
  add_custom_target(programs)           # what ci/check needs
  add_custom_target(generated_headers)  # what clang-tidy needs
endif()

if(ADJUDGE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  include(GoogleTest)
endif()

# The files of each folder compile as one. Most of a file's time goes to its headers and their
# templates, in the compiler and in clang-tidy alike.
function(adjudge_unite_folders target)
  # Relocatable units suit ccache, but put the outermost project's folder first on the include path.
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${ADJUDGE_UNITY} UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ${PROJECT_IS_TOP_LEVEL})
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${target}/${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# adjudge_library(NAME [EXCLUDE regex] [PUBLIC lib...] [PRIVATE lib...])
# Makes adjudge_NAME from the sources under this folder, less tests and main files.
function(adjudge_library name)
  cmake_parse_arguments(arg "" "EXCLUDE" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  list(FILTER sources EXCLUDE REGEX "(_test|main)\\.cpp$")
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX "${arg_EXCLUDE}")
  endif()
  add_library(adjudge_${name} STATIC ${sources})
  adjudge_unite_folders(adjudge_${name})
  target_link_libraries(adjudge_${name} PUBLIC adjudge_options ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# adjudge_output_folder(TARGET RUNTIME|LIBRARY FOLDER): what is built finds share/ beside its own
# folder, so the empty generator expression keeps a folder for the configuration from coming between.
function(adjudge_output_folder target kind folder)
  set_target_properties(${target} PROPERTIES
    ${kind}_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}$<0:>")
endfunction()

# adjudge_program(TARGET FILE_NAME SOURCE LIB...): an executable in build/bin.
function(adjudge_program target file_name source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${file_name})
  adjudge_output_folder(${target} RUNTIME bin)
  if(PROJECT_IS_TOP_LEVEL OR ADJUDGE_TESTS)
    add_dependencies(programs ${target})
  endif()
endfunction()

# adjudge_tests(NAME [LINK lib...] [NEEDS target...])
# Makes NAME_test from the *_test.cpp files under this folder and gives its tests to CTest.
function(adjudge_tests name)
  cmake_parse_arguments(arg "" "" "LINK;NEEDS" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp)
  if(NOT ADJUDGE_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  adjudge_unite_folders(${name}_test)
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} adjudge_testing GTest::gmock_main)
  # Tests spend their time in the libraries, so optimising them only slows the build.
  target_compile_options(${name}_test PRIVATE -O0)
  # One level below build/, like bin/, so that tests find the kernels and workers as programs do.
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  if(arg_NEEDS)
    add_dependencies(${name}_test ${arg_NEEDS})
  endif()
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)
endfunction()

# Writes this layer's families.inc: one ADJUDGE_FAMILY(name) for each NAME/family.cpp beside it.
function(adjudge_families)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */family.cpp)
  list(TRANSFORM files REPLACE "^(.*)/family\\.cpp$" "ADJUDGE_FAMILY(\\1)\n")
  string(JOIN "" lines ${files})
  file(RELATIVE_PATH layer "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  file(CONFIGURE OUTPUT "${ADJUDGE_GENERATED}/${layer}/families.inc" CONTENT "${lines}")
endfunction()
