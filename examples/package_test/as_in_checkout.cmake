# The first declaration wins. This one builds the clone in a folder build/ inside it.
# The older way to populate makes that folder first, and the clone then removes it.
cmake_policy(SET CMP0168 NEW)
include(FetchContent)
FetchContent_Declare(adjudge GIT_REPOSITORY "${ADJUDGE_URL}" GIT_TAG main
  SOURCE_DIR "${CMAKE_BINARY_DIR}/adjudge" BINARY_DIR "${CMAKE_BINARY_DIR}/adjudge/build")
