adjudge_families()
adjudge_library(launch PUBLIC adjudge_codegen adjudge_core adjudge_runtime)
adjudge_tests(launch LINK adjudge_launch)
