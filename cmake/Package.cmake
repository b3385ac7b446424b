# The relocatable archive: the programs, the libraries they link, the kernels and the docs.
# NVRTC and the driver come from the machine's own CUDA; LibTorch and Python stay out.

set_target_properties(adjudge nvrtc_helper PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS adjudge nvrtc_helper RUNTIME_DEPENDENCY_SET linked RUNTIME DESTINATION bin)
install(RUNTIME_DEPENDENCY_SET linked DESTINATION lib
  PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread)\\.so)")

install(DIRECTORY device/kernels/ DESTINATION share/adjudge/kernels PATTERN CMakeLists.txt EXCLUDE)
# Some of these are links into other packages, so they are copied through.
install(CODE "
  file(GLOB_RECURSE headers RELATIVE \"${PROJECT_BINARY_DIR}\" \"${PROJECT_BINARY_DIR}/share/adjudge/include/*\")
  foreach(header IN LISTS headers)
    configure_file(\"${PROJECT_BINARY_DIR}/\${header}\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/\${header}\" COPYONLY)
  endforeach()")
install(PROGRAMS ci/on-hardware DESTINATION .)
install(FILES README.md LICENSE DESTINATION .)
install(DIRECTORY docs DESTINATION .)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "adjudge-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
include(CPack)
