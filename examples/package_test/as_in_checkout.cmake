# The first declaration wins. This one builds the clone in a folder build/ inside it.
include(FetchContent)
FetchContent_Declare(adjudge GIT_REPOSITORY "${ADJUDGE_URL}" GIT_TAG main
  SOURCE_DIR "${CMAKE_BINARY_DIR}/adjudge" BINARY_DIR "${CMAKE_BINARY_DIR}/adjudge/build")
