find_package(ZLIB REQUIRED)

# page/ becomes one string in page.inc. The scripts share a scope, in this order.
set(script "")
foreach(name dom model charts matrix tape main)
  file(READ page/${name}.js text)
  string(APPEND script "${text}\n")
endforeach()
file(READ page/style.css style)
file(READ page/page.html page)
string(CONFIGURE "${page}" page @ONLY)
file(CONFIGURE OUTPUT "${ADJUDGE_GENERATED}/reports/page.inc" CONTENT "R\"page(@page@)page\"\n" @ONLY)
file(GLOB page_sources page/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_sources})

adjudge_library(reports PUBLIC adjudge_core PRIVATE ZLIB::ZLIB)
adjudge_tests(reports LINK adjudge_reports)

# These read what the built program writes as other tools would: a browser, parsers, a validator.
if(ADJUDGE_TESTS)
  find_package(Python3 3.10 COMPONENTS Interpreter)
endif()
if(ADJUDGE_TESTS AND Python3_FOUND)
  foreach(name formats page schema)
    add_test(NAME Reports.${name}
      COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
    set_tests_properties(Reports.${name} PROPERTIES
      ENVIRONMENT "ADJUDGE=${PROJECT_BINARY_DIR}/bin/adjudge" SKIP_RETURN_CODE 77 TIMEOUT 900)
  endforeach()
endif()
