adjudge_library(ptx)
adjudge_tests(ptx LINK adjudge_ptx)
