add_subdirectory(kernels)
add_subdirectory(emulator)
add_subdirectory(runtime)
add_subdirectory(launch)
