add_subdirectory(ops)
adjudge_library(core PRIVATE nlohmann_json::nlohmann_json)
adjudge_tests(core LINK adjudge_core)
