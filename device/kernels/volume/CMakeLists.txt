# NVRTC looks for other projects' headers in share/adjudge/include.
find_package(PNanoVDB REQUIRED)
configure_file("${PNanoVDB_INCLUDE_DIR}/nanovdb/PNanoVDB.h"
  "${PROJECT_BINARY_DIR}/share/adjudge/include/nanovdb/PNanoVDB.h" COPYONLY)
