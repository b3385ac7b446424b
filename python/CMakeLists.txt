# Programs find the workers' package in ../share/adjudge/python. In the build tree that is this
# folder, and a note beside it names the build's interpreter, so that no environment need be active.
set(share "${PROJECT_BINARY_DIR}/share/adjudge")
file(MAKE_DIRECTORY "${share}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${share}/python" SYMBOLIC)
find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  file(WRITE "${share}/python-interpreter" "${Python3_EXECUTABLE}")
endif()

install(DIRECTORY ./ DESTINATION share/adjudge/python COMPONENT runtime
  PATTERN CMakeLists.txt EXCLUDE PATTERN "*_test.py" EXCLUDE PATTERN __pycache__ EXCLUDE)

if(ADJUDGE_TESTS AND Python3_FOUND)
  foreach(name user warp warp_math warp_program)
    add_test(NAME Python.${name}
      COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
    set_tests_properties(Python.${name} PROPERTIES
      ENVIRONMENT "ADJUDGE=${PROJECT_BINARY_DIR}/bin/adjudge" SKIP_RETURN_CODE 77 TIMEOUT 1800)
  endforeach()
endif()
