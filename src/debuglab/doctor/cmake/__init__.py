"""CMake projects: the commands that CMake generated, and settings that never reach them."""

CACHE, LISTS, DATABASE = "CMakeCache.txt", "CMakeLists.txt", "compile_commands.json"
