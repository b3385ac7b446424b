# NVRTC looks for other projects' headers in share/adjudge/include.
find_package(PNanoVDB REQUIRED)
set(folder "${PROJECT_BINARY_DIR}/share/adjudge/include/nanovdb")
file(MAKE_DIRECTORY "${folder}")
file(CREATE_LINK "${PNanoVDB_INCLUDE_DIR}/nanovdb/PNanoVDB.h" "${folder}/PNanoVDB.h" SYMBOLIC)
