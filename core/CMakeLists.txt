find_package(ZLIB REQUIRED)
find_package(Blosc REQUIRED)

add_subdirectory(ops)
adjudge_library(core PRIVATE nlohmann_json::nlohmann_json ZLIB::ZLIB Blosc::Blosc)
adjudge_tests(core LINK adjudge_core)
