adjudge_library(reports PUBLIC adjudge_core PRIVATE nlohmann_json::nlohmann_json)
adjudge_tests(reports LINK adjudge_reports)
