# The functions that read_targets.py calls, each target after those it depends on. They set
# properties of kmirror's own targets, and nothing else.
#
# NEEDS names every library of dependencies.cmake that a target needs, directly or not. If one is
# missing, the target is left out.

function(_kmirror_missing result)
  set(missing "")
  foreach(name IN LISTS ARGN)
    if(NOT DEFINED _kmirror_uses_${name})
      message(FATAL_ERROR "cmake/dependencies.cmake does not say how to find @${name}.")
    elseif(NOT _kmirror_uses_${name})
      list(APPEND missing ${name})
    endif()
  endforeach()
  set(${result} "${missing}" PARENT_SCOPE)
endfunction()

function(_kmirror_compile target type)
  if(type STREQUAL "PROGRAM")
    add_executable(${target} ${ARGN})
  else()
    add_library(${target} ${type} ${ARGN})
  endif()
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} BEFORE PRIVATE "${PROJECT_BINARY_DIR}/private")
  target_compile_options(${target} PRIVATE ${_kmirror_abi_flags})
  # bazel/defs.bzl gives the reason for each exception.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(
      ${target}
      PRIVATE -Wno-maybe-uninitialized -Wno-restrict -Wno-subobject-linkage
    )
  endif()
  set_target_properties(
    ${target}
    PROPERTIES
      CXX_SCAN_FOR_MODULES OFF
      # A host builds only what it links.
      EXCLUDE_FROM_ALL $<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>
      FOLDER kmirror
      OPTIMIZE_DEPENDENCIES ON
      POSITION_INDEPENDENT_CODE ON
      UNITY_BUILD ON
      UNITY_BUILD_BATCH_SIZE 0
  )
endfunction()

# kmirror_library() of bazel/defs.bzl.
function(_kmirror_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ALWAYS_LINK" "" "SOURCES;LINK;NEEDS")
  _kmirror_missing(missing ${arg_NEEDS})
  if(missing)
    return()
  endif()
  if(NOT arg_SOURCES)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${arg_LINK})
  elseif(arg_ALWAYS_LINK)
    _kmirror_compile(${target}.whole STATIC ${arg_SOURCES})
    target_link_libraries(${target}.whole PUBLIC ${arg_LINK})
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE $<LINK_LIBRARY:WHOLE_ARCHIVE,${target}.whole>)
  else()
    _kmirror_compile(${target} STATIC ${arg_SOURCES})
    target_link_libraries(${target} PUBLIC ${arg_LINK})
  endif()
endfunction()

# kmirror_binary() of bazel/defs.bzl.
function(_kmirror_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILE" "SOURCES;LINK;NEEDS")
  _kmirror_missing(missing ${arg_NEEDS})
  if(missing)
    message(FATAL_ERROR "${arg_FILE} cannot be built without ${missing}")
  endif()
  _kmirror_compile(${target} PROGRAM ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_LINK})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${arg_FILE})
endfunction()

# kmirror_proto_library() of bazel/defs.bzl.
function(_kmirror_proto_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "PROTO" "LINK;NEEDS")
  _kmirror_missing(missing ${arg_NEEDS})
  if(missing)
    return()
  endif()
  set(root "${PROJECT_BINARY_DIR}/private")
  string(REGEX REPLACE "proto$" "pb" stem "${root}/${arg_PROTO}")
  add_custom_command(
    OUTPUT "${stem}.cc" "${stem}.h"
    COMMAND ${_kmirror_uses_protoc} --cpp_out=. ${arg_PROTO}
    DEPENDS "${root}/${arg_PROTO}" ${_kmirror_uses_protoc}
    WORKING_DIRECTORY "${root}"
    VERBATIM
  )
  _kmirror_compile(${target} STATIC "${stem}.cc" "${stem}.h")
  target_link_libraries(${target} PUBLIC ${arg_LINK})
endfunction()

# kmirror_shared_library() of bazel/shared_library.bzl. Whoever links it gets SHARED too.
function(_kmirror_shared_library target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FILE;SOVERSION;EXPORTS" "SOURCES;SHARED;LINK;NEEDS")
  _kmirror_missing(missing ${arg_NEEDS})
  if(missing)
    return()
  endif()
  # CMake wants a source, though the code may all be in what is linked.
  file(CONFIGURE OUTPUT empty.cc CONTENT "")
  _kmirror_compile(${target} SHARED "${PROJECT_BINARY_DIR}/empty.cc" ${arg_SOURCES})
  target_include_directories(${target} INTERFACE "${PROJECT_BINARY_DIR}/include")
  target_link_libraries(${target} PRIVATE ${arg_LINK} INTERFACE ${arg_SHARED})
  set(exports "${PROJECT_SOURCE_DIR}/${arg_EXPORTS}")
  target_link_options(${target} PRIVATE LINKER:--as-needed "LINKER:--version-script=${exports}")
  set_target_properties(
    ${target}
    PROPERTIES LINK_DEPENDS "${exports}" OUTPUT_NAME ${arg_FILE} SOVERSION ${arg_SOVERSION}
  )
endfunction()

# Makes it an error to link `target`. CMake's message quotes the name that it cannot find.
function(_kmirror_refuse target reason)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES kmirror::${reason})
endfunction()

# What a host links. It sees only the public headers.
function(_kmirror_public target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SHARED" "" "LINK;NEEDS")
  _kmirror_missing(missing ${arg_NEEDS})
  if(arg_SHARED AND NOT missing)
    add_library(${target} ALIAS ${arg_LINK})
    return()
  endif()
  add_library(${target} INTERFACE IMPORTED GLOBAL)
  if(missing)
    list(JOIN missing ", " names)
    message(STATUS "${target} cannot be built without ${names}")
    list(JOIN missing "-and-" names)
    _kmirror_refuse(${target} needs-${names})
  else()
    target_compile_features(${target} INTERFACE cxx_std_20)
    target_include_directories(${target} INTERFACE "${PROJECT_BINARY_DIR}/include")
    target_link_libraries(${target} INTERFACE ${arg_LINK})
    set_target_properties(${target} PROPERTIES KMIRROR_NEEDS "${arg_NEEDS}")
    set_property(GLOBAL APPEND PROPERTY _kmirror_public_targets ${target})
  endif()
endfunction()

# A host that builds its own Abseil, say, only after adding kmirror would get two in one program.
function(_kmirror_refuse_second_copies)
  get_property(targets GLOBAL PROPERTY _kmirror_public_targets)
  foreach(target IN LISTS targets)
    get_target_property(needs ${target} KMIRROR_NEEDS)
    foreach(name IN LISTS needs)
      get_property(preferred GLOBAL PROPERTY _kmirror_preferred_${name})
      _kmirror_first_target(late ${preferred})
      if(late)
        get_target_property(imported ${late} IMPORTED)
        if(NOT imported)
          _kmirror_refuse(${target} needs-${name}-to-be-added-before-kmirror)
        endif()
      endif()
    endforeach()
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _kmirror_refuse_second_copies)
