# What is installed, in three components:
#   runtime      the programs, the substitute for CUDA, the kernels, and the headers that NVRTC needs
#   development  the library, its headers and the CMake package
#   archive      only for the relocatable archive: the libraries that the programs link, and the docs
# NVRTC and the driver come from the machine's own CUDA; LibTorch and Python stay out.

set(programs adjudge_nvrtc_helper)
if(ADJUDGE_PROGRAM)
  list(APPEND programs adjudge)
endif()
set_target_properties(${programs} adjudge_shared PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS ${programs} RUNTIME_DEPENDENCY_SET linked RUNTIME DESTINATION bin COMPONENT runtime)
if(ADJUDGE_PROGRAM)
  set(substitutes adjudge_substitute adjudge_loader)
  set_target_properties(${substitutes} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
  install(TARGETS ${substitutes} RUNTIME_DEPENDENCY_SET linked LIBRARY DESTINATION lib COMPONENT runtime)
endif()
install(DIRECTORY device/kernels/ DESTINATION share/adjudge/kernels COMPONENT runtime
  PATTERN CMakeLists.txt EXCLUDE)
# Some of these are links into other packages, so they are copied through.
install(CODE "
  file(GLOB_RECURSE headers RELATIVE \"${PROJECT_BINARY_DIR}\" \"${PROJECT_BINARY_DIR}/share/adjudge/include/*\")
  foreach(header IN LISTS headers)
    configure_file(\"${PROJECT_BINARY_DIR}/\${header}\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/\${header}\" COPYONLY)
  endforeach()" COMPONENT runtime)

# Always lib/, never lib64/ or a folder below it: the library finds share/ beside its own folder.
install(TARGETS adjudge_shared adjudge_kernels EXPORT adjudge
  LIBRARY DESTINATION lib COMPONENT development)
install(DIRECTORY "${PROJECT_BINARY_DIR}/include/" DESTINATION include COMPONENT development
  PATTERN kernels EXCLUDE)
install(DIRECTORY device/kernels/ DESTINATION include/adjudge/kernels COMPONENT development
  FILES_MATCHING PATTERN *.cuh PATTERN *.hpp)
install(EXPORT adjudge NAMESPACE adjudge:: FILE adjudgeConfig.cmake DESTINATION lib/cmake/adjudge
  COMPONENT development)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(adjudgeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/adjudgeConfigVersion.cmake" DESTINATION lib/cmake/adjudge
  COMPONENT development)

set(in_archive COMPONENT archive EXCLUDE_FROM_ALL)
install(RUNTIME_DEPENDENCY_SET linked DESTINATION lib ${in_archive}
  PRE_EXCLUDE_REGEXES "^(ld-linux|lib(c|m|dl|rt|pthread)\\.so)")
# Conda's compiler adds its own environment to every program's search path.
foreach(target IN LISTS programs substitutes)
  set(file "$<IF:$<IN_LIST:${target},${substitutes}>,lib,bin>/$<TARGET_FILE_NAME:${target}>")
  install(CODE "file(RPATH_SET NEW_RPATH \"$ORIGIN/../lib\" FILE
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${file}\")" ${in_archive})
endforeach()
install(PROGRAMS ci/on-hardware DESTINATION . ${in_archive})
install(FILES README.md CHANGELOG.md LICENSE DESTINATION . ${in_archive})
install(DIRECTORY docs DESTINATION . ${in_archive})

set(CPACK_INSTALL_CMAKE_PROJECTS
  "${PROJECT_BINARY_DIR};adjudge;runtime;/" "${PROJECT_BINARY_DIR};adjudge;archive;/")
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME "adjudge-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
include(CPack)
