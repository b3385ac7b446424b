find_package(benchmark REQUIRED)

adjudge_library(bench
  PUBLIC adjudge_launch adjudge_properties adjudge_reports PRIVATE benchmark::benchmark)
set(native_options -O2 -fno-tree-vectorize)
if(ADJUDGE_CPU)
  list(APPEND native_options -march=${ADJUDGE_CPU})
endif()
set_source_files_properties(native_sampler.cpp PROPERTIES COMPILE_OPTIONS "${native_options}")

file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/peers" "${PROJECT_BINARY_DIR}/share/adjudge/bench" SYMBOLIC)
install(DIRECTORY peers/ DESTINATION share/adjudge/bench COMPONENT runtime
  PATTERN *_test.py EXCLUDE PATTERN __pycache__ EXCLUDE)
