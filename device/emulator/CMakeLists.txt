set(ADJUDGE_CPU "native" CACHE STRING
  "The -march level of the emulator, such as x86-64-v3 for a package. Results do not depend on it.")

adjudge_library(emulator PUBLIC adjudge_ptx PRIVATE TBB::tbb)
# The loops over 32 lanes must vectorise. Nothing here reads errno or floating-point flags.
target_compile_options(adjudge_emulator PRIVATE -fno-math-errno -fno-trapping-math
  -fno-strict-aliasing -ftree-vectorize)
# The vectoriser's warnings vary with the processor, and must not stop a build on another one.
set_target_properties(adjudge_emulator PROPERTIES COMPILE_WARNING_AS_ERROR OFF)
if(ADJUDGE_CPU)
  target_compile_options(adjudge_emulator PRIVATE -march=${ADJUDGE_CPU})
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(adjudge_emulator PRIVATE -mprefer-vector-width=512)
endif()

adjudge_tests(emulator LINK adjudge_emulator TBB::tbb)
