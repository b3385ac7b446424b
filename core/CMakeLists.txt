find_package(ZLIB REQUIRED)
find_package(Blosc REQUIRED)
find_package(miniz REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_subdirectory(ops)
adjudge_library(core
  PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB Blosc::Blosc miniz::miniz ${CMAKE_DL_LIBS})
target_include_directories(adjudge_core SYSTEM PRIVATE "${XXHASH_INCLUDE_DIR}")
adjudge_tests(core LINK adjudge_core)

if(ADJUDGE_TESTS)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set_property(SOURCE nanovdb/grid_test.cpp PROPERTY COMPILE_DEFINITIONS
    ADJUDGE_PYTHON="${Python3_EXECUTABLE}"
    ADJUDGE_WARP_TEST="${CMAKE_CURRENT_SOURCE_DIR}/nanovdb/warp_test.py")

  # Only the readers are compiled again with sanitizers. The rest comes from the library,
  # whose own copies of them come second.
  find_package(PNanoVDB REQUIRED)
  add_executable(core_fuzz fuzz_main.cpp npy.cpp tensor.cpp
    nanovdb/checksum.cpp nanovdb/file.cpp nanovdb/layout.cpp nanovdb/parse.cpp)
  target_include_directories(core_fuzz SYSTEM PRIVATE "${PNanoVDB_INCLUDE_DIR}")
  target_compile_options(core_fuzz PRIVATE -Og -g1 ${ADJUDGE_SANITIZERS})
  target_link_options(core_fuzz PRIVATE ${ADJUDGE_SANITIZERS} LINKER:--allow-multiple-definition)
  target_link_libraries(core_fuzz PRIVATE adjudge_core ZLIB::ZLIB Blosc::Blosc)
  set_target_properties(core_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME Fuzz.Readers COMMAND core_fuzz 1 500)

  add_executable(syntax_fuzz syntax/fuzz_main.cpp syntax/expressions.cpp syntax/literals.cpp
    syntax/statements.cpp syntax/tokens.cpp syntax/tree.cpp)
  target_compile_options(syntax_fuzz PRIVATE -O0 -g1 ${ADJUDGE_SANITIZERS})
  target_link_options(syntax_fuzz PRIVATE ${ADJUDGE_SANITIZERS})
  target_link_libraries(syntax_fuzz PRIVATE adjudge_options)
  set_target_properties(syntax_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME Fuzz.Parser COMMAND syntax_fuzz 1 2000)
endif()
