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
  set_property(SOURCE io/nanovdb/grid_test.cpp PROPERTY COMPILE_DEFINITIONS
    ADJUDGE_PYTHON="${Python3_EXECUTABLE}"
    ADJUDGE_WARP_TEST="${CMAKE_CURRENT_SOURCE_DIR}/io/nanovdb/warp_test.py")

  # Only the readers are compiled again with sanitizers. The rest comes from the library,
  # whose own copies of them come second.
  find_package(PNanoVDB REQUIRED)
  add_executable(core_fuzz io/fuzz_main.cpp io/npy.cpp model/tensor.cpp
    io/nanovdb/checksum.cpp io/nanovdb/file.cpp io/nanovdb/layout.cpp io/nanovdb/parse.cpp)
  target_include_directories(core_fuzz SYSTEM PRIVATE "${PNanoVDB_INCLUDE_DIR}")
  target_compile_options(core_fuzz PRIVATE -Og -g1 ${ADJUDGE_SANITIZERS})
  target_link_options(core_fuzz PRIVATE ${ADJUDGE_SANITIZERS} LINKER:--allow-multiple-definition)
  target_link_libraries(core_fuzz PRIVATE adjudge_core ZLIB::ZLIB Blosc::Blosc)
  set_target_properties(core_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME Fuzz.Readers COMMAND core_fuzz 1 500)

  set(parser fuzz_main.cpp expressions.cpp literals.cpp statements.cpp tokens.cpp tree.cpp)
  list(TRANSFORM parser PREPEND language/syntax/)
  add_executable(syntax_fuzz ${parser})
  target_compile_options(syntax_fuzz PRIVATE -O0 -g1 ${ADJUDGE_SANITIZERS})
  target_link_options(syntax_fuzz PRIVATE ${ADJUDGE_SANITIZERS})
  target_link_libraries(syntax_fuzz PRIVATE adjudge_options)
  set_target_properties(syntax_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME Fuzz.Parser COMMAND syntax_fuzz 1 2000)
endif()
