if(ADJUDGE_TESTS)
  adjudge_library(testing PUBLIC adjudge_core GTest::gmock)
endif()
