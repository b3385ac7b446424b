find_package(BoostHeaders REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(MPFR REQUIRED)

adjudge_families()
adjudge_library(reference PUBLIC adjudge_core Boost::headers MPFR::MPFR PRIVATE Eigen3::Eigen TBB::tbb)
# Matrix products need the processor's own vectors. GCC warns of Eigen's use of AVX-512.
set(gemm_options -DNDEBUG -Wno-maybe-uninitialized -Wno-unused-variable)
if(ADJUDGE_CPU)
  list(APPEND gemm_options -march=${ADJUDGE_CPU})
endif()
set_source_files_properties(graph/gemm.cpp PROPERTIES COMPILE_OPTIONS "${gemm_options}")
adjudge_tests(reference LINK adjudge_reference)
