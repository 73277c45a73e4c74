"""Read the compile commands of a CMake project, and find settings that have no effect on them."""

CACHE, LISTS, DATABASE = "CMakeCache.txt", "CMakeLists.txt", "compile_commands.json"
