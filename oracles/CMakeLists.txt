adjudge_library(oracles EXCLUDE "^torch/" PUBLIC adjudge_core)

if(ADJUDGE_TORCH)
  add_subdirectory(torch)
endif()

if(ADJUDGE_TESTS)
  add_executable(unruly_worker unruly_worker_main.cpp)
  target_link_libraries(unruly_worker PRIVATE adjudge_oracles)
  set_target_properties(unruly_worker PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  adjudge_tests(oracles LINK adjudge_oracles NEEDS unruly_worker)
endif()
