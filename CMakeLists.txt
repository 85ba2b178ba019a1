# The libraries, for a host that builds with CMake. docs/installing.md says how to use them.
#
# Their sources and dependencies are listed once, in the BUILD.bazel files, which
# cmake/read_targets.py reads. Bazel itself is not needed.

cmake_minimum_required(VERSION 3.24...4.1)
project(kmirror LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/rules.cmake)

find_program(KMIRROR_PYTHON NAMES python3 REQUIRED DOC "Reads kmirror's lists of sources")
execute_process(
  COMMAND "${KMIRROR_PYTHON}" -I cmake/read_targets.py "${PROJECT_BINARY_DIR}" ${_kmirror_programs}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMAND_ERROR_IS_FATAL ANY
)
include("${PROJECT_BINARY_DIR}/targets.cmake")

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
