if(ADJUDGE_TESTS)
  adjudge_library(testing EXCLUDE "^stand_in_driver" PUBLIC adjudge_core GTest::gmock)

  add_library(stand_in_driver MODULE stand_in_driver.cpp)
  target_include_directories(stand_in_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  # By name, or the path at which it was linked would be recorded: it has no name of its own.
  target_link_libraries(stand_in_driver PRIVATE -ladjudge-cuda ${CMAKE_DL_LIBS})
  target_link_directories(stand_in_driver PRIVATE "${PROJECT_BINARY_DIR}/lib")
  add_dependencies(stand_in_driver adjudge_substitute)
  target_link_options(stand_in_driver PRIVATE LINKER:--no-as-needed)
  adjudge_output_folder(stand_in_driver LIBRARY tests)

  # The program with a faulty kernel compiler, as build/tests/adjudge-G05 and so on. This copy
  # defines every symbol of adjudge_codegen, so the linker takes nothing from that.
  file(GLOB compiler CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/device/codegen/*.cpp")
  list(FILTER compiler EXCLUDE REGEX "_test\\.cpp$")
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/faulty_compiler.cmake")
  add_custom_command(OUTPUT faulty_compiler.cpp
    COMMAND "${CMAKE_COMMAND}" -D "FOLDER=${PROJECT_SOURCE_DIR}/device/codegen"
            -D OUTPUT=faulty_compiler.cpp -P "${script}"
    DEPENDS ${compiler} "${script}" VERBATIM)
  add_executable(adjudge_faulty "${PROJECT_SOURCE_DIR}/cli/main.cpp" faulty_compiler.cpp)
  target_link_libraries(adjudge_faulty PRIVATE adjudge_cli)
  target_compile_options(adjudge_faulty PRIVATE -O0)
  set_target_properties(adjudge_faulty PROPERTIES UNITY_BUILD OFF)
  adjudge_output_folder(adjudge_faulty RUNTIME tests)
  foreach(fault IN ITEMS G01 G05 G07 G08 G09 L01)
    add_custom_command(TARGET adjudge_faulty POST_BUILD
      COMMAND "${CMAKE_COMMAND}" -E create_symlink adjudge_faulty
              "${PROJECT_BINARY_DIR}/tests/adjudge-${fault}" VERBATIM)
  endforeach()
  add_dependencies(cli_test adjudge_faulty)
  add_dependencies(properties_test adjudge_faulty)
endif()
