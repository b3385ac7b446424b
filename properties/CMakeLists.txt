find_package(rapidcheck REQUIRED)

adjudge_families()
adjudge_library(properties PUBLIC adjudge_core adjudge_reference PRIVATE rapidcheck TBB::tbb)
adjudge_tests(properties LINK adjudge_properties adjudge_launch adjudge_oracles NEEDS programs)
