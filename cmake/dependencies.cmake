# Finds the libraries that kmirror uses. None is required here: one that is missing costs only the
# targets that need it.

# Sets _kmirror_uses_NAME to the first target that exists, of:
#   1. KMIRROR_<NAME>_TARGET, with which a host names one of its own;
#   2. TARGETS, which the host may have defined already;
#   3. TARGETS, after find_package(PACKAGE);
#   4. one made of HEADER and LIBRARY, as many distributions ship no CMake package.
# NAME is that of the Bazel repository.
function(_kmirror_find name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PACKAGE;HEADER;LIBRARY" "TARGETS")
  string(MAKE_C_IDENTIFIER "KMIRROR_${name}" prefix)
  string(TOUPPER "${prefix}" prefix)

  if(${prefix}_TARGET)
    if(NOT TARGET "${${prefix}_TARGET}")
      message(FATAL_ERROR "${prefix}_TARGET is ${${prefix}_TARGET}, which is not a target yet.")
    endif()
    set(found "${${prefix}_TARGET}")
  else()
    _kmirror_first_target(found ${arg_TARGETS})
  endif()
  if(NOT found)
    if(arg_PACKAGE)
      # Only Protobuf's own package knows which parts of Abseil it needs.
      set(CMAKE_FIND_PACKAGE_PREFER_CONFIG ON)
      find_package(${arg_PACKAGE} QUIET)
      _kmirror_first_target(found ${arg_TARGETS})
    endif()
    if(NOT found AND arg_HEADER)
      _kmirror_find_files(found ${prefix} "${arg_HEADER}" "${arg_LIBRARY}")
    endif()
    set_property(GLOBAL PROPERTY _kmirror_preferred_${name} ${arg_TARGETS})
  endif()
  set(_kmirror_uses_${name} "${found}" PARENT_SCOPE)
endfunction()

function(_kmirror_first_target result)
  set(${result} "" PARENT_SCOPE)
  foreach(target IN LISTS ARGN)
    if(TARGET ${target})
      set(${result} ${target} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# `library` is empty if the headers are all there is.
function(_kmirror_find_files result prefix header library)
  find_path(${prefix}_INCLUDE_DIR ${header} PATH_SUFFIXES utf8cpp)
  if(library)
    find_library(${prefix}_LIBRARY ${library})
  endif()
  mark_as_advanced(${prefix}_INCLUDE_DIR ${prefix}_LIBRARY)
  if(${prefix}_INCLUDE_DIR AND (${prefix}_LIBRARY OR NOT library))
    add_library(${prefix} INTERFACE IMPORTED)
    target_include_directories(${prefix} INTERFACE "${${prefix}_INCLUDE_DIR}")
    target_link_libraries(${prefix} INTERFACE ${${prefix}_LIBRARY})
    set(${result} ${prefix} PARENT_SCOPE)
  endif()
endfunction()

if(TARGET absl::strings)
  # The packages of Protobuf and RE2 look for Abseil, and must not bring a second one.
  set(absl_DIR "${PROJECT_BINARY_DIR}/absl")
  file(CONFIGURE OUTPUT "${absl_DIR}/abslConfig.cmake" CONTENT "# The host has the targets.\n")
endif()
_kmirror_find(abseil-cpp PACKAGE absl TARGETS absl::strings)

# The lite runtime is enough. But the full one contains it, and a program must not hold both.
if(TARGET protobuf::libprotobuf)
  _kmirror_find(protobuf TARGETS protobuf::libprotobuf)
else()
  _kmirror_find(protobuf PACKAGE Protobuf TARGETS protobuf::libprotobuf-lite)
endif()
_kmirror_find(protoc TARGETS protobuf::protoc)

_kmirror_find(asio TARGETS asio::asio HEADER asio/io_context.hpp)
_kmirror_find(cli11 TARGETS CLI11::CLI11)
set(_kmirror_uses_dl ${CMAKE_DL_LIBS})
_kmirror_find(googletest PACKAGE GTest TARGETS GTest::gtest)
_kmirror_find(isa-l TARGETS ISAL::isal HEADER isa-l/crc.h LIBRARY isal)
_kmirror_find(kmirror_jni TARGETS JNI::JNI)
_kmirror_find(lz4 TARGETS LZ4::lz4 lz4::lz4 HEADER lz4frame.h LIBRARY lz4)
_kmirror_find(nlohmann_json TARGETS nlohmann_json::nlohmann_json HEADER nlohmann/json.hpp)
_kmirror_find(openssl PACKAGE OpenSSL TARGETS OpenSSL::SSL)
if(_kmirror_uses_openssl STREQUAL "OpenSSL::SSL")
  # In OpenSSL's own package, a shared libssl does not bring it along.
  list(APPEND _kmirror_uses_openssl OpenSSL::Crypto)
endif()
_kmirror_find(re2 PACKAGE re2 TARGETS re2::re2 HEADER re2/re2.h LIBRARY re2)
_kmirror_find(snappy PACKAGE Snappy TARGETS Snappy::snappy HEADER snappy.h LIBRARY snappy)
_kmirror_find(threads PACKAGE Threads TARGETS Threads::Threads)
_kmirror_find(utfcpp TARGETS utf8cpp::utf8cpp utf8::cpp HEADER utf8.h)
_kmirror_find(zlib PACKAGE ZLIB TARGETS ZLIB::ZLIB)
_kmirror_find(
  zstd
  PACKAGE zstd
  TARGETS zstd::libzstd zstd::libzstd_shared zstd::libzstd_static
  HEADER zstd.h
  LIBRARY zstd
)

# Since release 18, clang names some templates otherwise than g++ does. An installed Abseil has
# absl::Cord's under the names of the compiler that built it, which is usually g++.
function(_kmirror_match_abseils_names)
  get_target_property(installed absl::cord IMPORTED)
  if(NOT installed)
    return()
  endif()
  include(CheckCXXSourceCompiles)
  set(CMAKE_CXX_STANDARD 20)
  set(CMAKE_REQUIRED_LIBRARIES absl::cord)
  set(source "#include <absl/strings/cord.h>\nint main() { absl::Cord cord{std::string()}; }")
  check_cxx_source_compiles("${source}" KMIRROR_ABSEIL_HAS_THIS_COMPILERS_NAMES)
  if(NOT KMIRROR_ABSEIL_HAS_THIS_COMPILERS_NAMES)
    set(_kmirror_abi_flags -fclang-abi-compat=17 PARENT_SCOPE)
  endif()
endfunction()

set(_kmirror_abi_flags "")
if(TARGET absl::cord AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18)
    _kmirror_match_abseils_names()
  endif()
endif()
