# Programs find the kernels in ../share/adjudge/kernels. In the build tree that is the source
# folder, so a changed kernel needs no rebuild.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/adjudge")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}/share/adjudge/kernels" SYMBOLIC)
