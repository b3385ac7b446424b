find_package(BoostHeaders REQUIRED)
find_package(MPFR REQUIRED)

adjudge_families()
adjudge_library(reference PUBLIC adjudge_core Boost::headers MPFR::MPFR PRIVATE TBB::tbb)
adjudge_tests(reference LINK adjudge_reference)
