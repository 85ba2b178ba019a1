# The libraries that need no more than a compiler. Only what kmirror links is ever compiled.

function(add_headers target)
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${ARGN})
endfunction()

# The sources are patterns within `folder`, which also has the headers.
function(add_from_sources target folder)
  list(TRANSFORM ARGN PREPEND "${folder}/")
  file(GLOB sources ${ARGN})
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} SYSTEM PUBLIC "${folder}")
endfunction()

add_headers(asio::asio "${SOURCE_OF_asio}/include")
add_headers(CLI11::CLI11 "${SOURCE_OF_cli11}/include")
add_headers(JNI::JNI "${JDK}/include" "${JDK}/include/linux")
add_headers(nlohmann_json::nlohmann_json "${SOURCE_OF_json}/include")
add_headers(utf8cpp::utf8cpp "${SOURCE_OF_utfcpp}/source")

add_from_sources(lz4 "${SOURCE_OF_lz4}/lib" lz4.c lz4frame.c lz4hc.c xxhash.c)
add_library(LZ4::lz4 ALIAS lz4)
add_from_sources(
  zlib
  "${SOURCE_OF_zlib}"
  adler32.c
  crc32.c
  deflate.c
  inf*.c
  trees.c
  zutil.c
)
add_library(ZLIB::ZLIB ALIAS zlib)
add_from_sources(zstd "${SOURCE_OF_zstd}/lib" common/*.c compress/*.c decompress/*.[cS])
# Its tracing calls whatever a host defines under these names.
target_compile_definitions(zstd PRIVATE ZSTD_TRACE=0)
add_library(zstd::libzstd ALIAS zstd)

# So that their options take the values below.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(ABSL_PROPAGATE_CXX_STD ON)
set(ABSL_USE_SYSTEM_INCLUDES ON)
set(BUILD_TESTING OFF)
set(INSTALL_GTEST OFF)
set(protobuf_BUILD_PROTOC_BINARIES OFF)
set(protobuf_BUILD_TESTS OFF)
set(protobuf_INSTALL OFF)
set(protobuf_WITH_ZLIB OFF)
set(SNAPPY_BUILD_BENCHMARKS OFF)
set(SNAPPY_BUILD_TESTS OFF)
set(SNAPPY_INSTALL OFF)
set(CMAKE_CXX_STANDARD 17)
foreach(name abseil googletest protobuf snappy)
  add_subdirectory("${SOURCE_OF_${name}}" ${name} EXCLUDE_FROM_ALL)
endforeach()
add_library(Snappy::snappy ALIAS snappy)
# RE2's own build wants Abseil to be installed.
add_from_sources(re2 "${SOURCE_OF_re2}" re2/*.cc util/rune.cc util/strutil.cc)
target_link_libraries(
  re2
  PUBLIC absl::absl_check absl::absl_log absl::flat_hash_map absl::synchronization
)
get_target_property(sources re2 SOURCES)
list(FILTER sources EXCLUDE REGEX "(filter[a-z0-9_]*|pcre|set)\\.cc$")
set_target_properties(re2 PROPERTIES SOURCES "${sources}")
add_library(re2::re2 ALIAS re2)
# kmirror would prefer the full runtime, whose target exists too.
set(KMIRROR_PROTOBUF_TARGET protobuf::libprotobuf-lite)
target_include_directories(libprotobuf-lite SYSTEM INTERFACE "${SOURCE_OF_protobuf}/src")

# This machine's, as the compiler takes longer to build than all the rest. What it writes refuses to
# compile if the runtime is of another release.
find_program(PROTOC protoc REQUIRED)
add_executable(protobuf::protoc IMPORTED)
set_target_properties(protobuf::protoc PROPERTIES IMPORTED_LOCATION "${PROTOC}")
