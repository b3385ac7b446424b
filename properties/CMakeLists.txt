find_package(rapidcheck REQUIRED)

add_subdirectory(suites)
adjudge_library(properties PUBLIC adjudge_core adjudge_reference adjudge_launch PRIVATE rapidcheck TBB::tbb)
adjudge_tests(properties LINK adjudge_properties adjudge_launch adjudge_oracles adjudge_reports
  NEEDS programs)
if(ADJUDGE_TESTS AND ADJUDGE_TORCH)
  target_compile_definitions(properties_test PRIVATE ADJUDGE_HAS_TORCH)
endif()
