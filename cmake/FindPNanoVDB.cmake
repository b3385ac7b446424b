# Sets PNanoVDB_INCLUDE_DIR, the folder that holds nanovdb/PNanoVDB.h: that of the installed Warp, or
# of any OpenVDB with NanoVDB. Set it on the command line to choose another.
if(NOT PNanoVDB_INCLUDE_DIR)
  find_package(Python3 QUIET COMPONENTS Interpreter)
  if(Python3_FOUND)
    # find_spec does not import the package, which would take seconds.
    execute_process(
      COMMAND "${Python3_EXECUTABLE}" -c
        "import importlib.util as u; print(u.find_spec('warp').submodule_search_locations[0])"
      OUTPUT_VARIABLE warp_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  find_path(PNanoVDB_INCLUDE_DIR nanovdb/PNanoVDB.h HINTS "${warp_folder}/native"
    DOC "The folder that holds nanovdb/PNanoVDB.h")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(PNanoVDB REQUIRED_VARS PNanoVDB_INCLUDE_DIR
  REASON_FAILURE_MESSAGE "Install warp-lang, or OpenVDB with NanoVDB, or set PNanoVDB_INCLUDE_DIR.")
