# The archive's programs and shared libraries, with every dependency but libc linked in.
#
# This is a host like any other: it defines the dependencies' targets, and then adds kmirror.
# tools/portable.py runs it, with a compiler for the platform and SOURCE_OF_<name> for each library.

cmake_minimum_required(VERSION 3.24...4.1)

# A char is unsigned on arm64, and the tests run where it is signed.
set(flags "-DNDEBUG -pthread -fsigned-char -fstack-protector-strong -ffunction-sections")
string(APPEND flags " -fdata-sections \"-ffile-prefix-map=${CACHE_FOLDER}/=\"")
foreach(language C CXX ASM)
  set(CMAKE_${language}_FLAGS "${flags}")
endforeach()
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

project(portable LANGUAGES C CXX ASM)

# Nothing of this machine's may get in.
set(CMAKE_FIND_ROOT_PATH "${PROJECT_BINARY_DIR}/nothing")
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()

# zig reads the linker's flags itself. It knows them only after -Wl, and lacks --push-state.
set(CMAKE_CXX_LINKER_WRAPPER_FLAG -Wl,)
set(CMAKE_CXX_LINKER_WRAPPER_FLAG_SEP ,)
set(
  CMAKE_LINK_LIBRARY_USING_WHOLE_ARCHIVE
  LINKER:--whole-archive
  <LINK_ITEM>
  LINKER:--no-whole-archive
)

include(libraries.cmake)
include(isa_l.cmake)
include(openssl.cmake)
include(builtins.cmake)
link_libraries(builtins)

if(MUSL)
  add_library(thread_stacks STATIC thread_stacks.c)
  target_link_options(thread_stacks INTERFACE LINKER:-wrap,pthread_create)
  # With the system's libc a program can load others, such as Kerberos.
  link_libraries(thread_stacks -dynamic)
endif()

string(APPEND CMAKE_EXE_LINKER_FLAGS " -pie")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/out")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/out")
set(CMAKE_CXX_STANDARD 20)
set(_kmirror_programs --programs)
add_subdirectory(../.. kmirror)

get_target_property(testkit kmirror::testkit_c ALIASED_TARGET)
set_target_properties(${testkit} PROPERTIES INSTALL_RPATH $ORIGIN)

# Parsing these headers would be a third of the work.
add_library(precompiled OBJECT "${PROJECT_BINARY_DIR}/kmirror/empty.cc")
target_link_libraries(precompiled PRIVATE absl::core_headers)
target_precompile_headers(precompiled PRIVATE ../../bazel/precompiled/library.h)
set_target_properties(precompiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
get_directory_property(targets DIRECTORY ../.. BUILDSYSTEM_TARGETS)
foreach(target IN LISTS targets)
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    target_precompile_headers(${target} REUSE_FROM precompiled)
    target_link_libraries(${target} PRIVATE absl::core_headers)
  endif()
endforeach()
