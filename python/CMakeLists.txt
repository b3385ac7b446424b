# Programs find the package in ../share/adjudge/python. In the build tree that is this
# folder, and a note beside it names the build's interpreter, so that no environment need be active.
set(share "${PROJECT_BINARY_DIR}/share/adjudge")
file(MAKE_DIRECTORY "${share}")
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${share}/python" SYMBOLIC)
find_package(Python3 3.10 COMPONENTS Interpreter)
if(Python3_FOUND)
  file(WRITE "${share}/python-interpreter" "${Python3_EXECUTABLE}")
endif()

install(DIRECTORY ./ DESTINATION share/adjudge/python COMPONENT runtime
  PATTERN CMakeLists.txt EXCLUDE PATTERN "*_test.py" EXCLUDE PATTERN tests EXCLUDE
  PATTERN __pycache__ EXCLUDE)

if(ADJUDGE_TESTS AND Python3_FOUND)
  foreach(name user warp warp_factors warp_math warp_mesh warp_program warp_project warp_random
               warp_queries warp_tiles warp_moves)
    add_test(NAME Python.${name}
      COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
    set_tests_properties(Python.${name} PROPERTIES
      ENVIRONMENT "ADJUDGE=${PROJECT_BINARY_DIR}/bin/adjudge" SKIP_RETURN_CODE 77 TIMEOUT 1800)
  endforeach()

  # One test a file, such as Pytest.python/tests/plugin_test. pytest's status 5 is for a file with
  # slow tests alone, or one that skips itself.
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" tests/*_test.py
    "${PROJECT_SOURCE_DIR}/examples/*_test.py" "${PROJECT_SOURCE_DIR}/examples/test_*.py")
  foreach(file IN LISTS files)
    cmake_path(REMOVE_EXTENSION file OUTPUT_VARIABLE name)
    add_test(NAME Pytest.${name} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
      COMMAND Python3::Interpreter -m pytest -q -p no:cacheprovider -m "not slow" ${file})
    set_tests_properties(Pytest.${name} PROPERTIES SKIP_RETURN_CODE 5 TIMEOUT 1800 ENVIRONMENT
      "ADJUDGE=${PROJECT_BINARY_DIR}/bin/adjudge;PYTHONPATH=${share}/python;OMP_NUM_THREADS=1")
  endforeach()
endif()
