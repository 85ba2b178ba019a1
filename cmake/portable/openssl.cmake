# OpenSSL, for a client of TLS 1.2 and 1.3 that reads key stores.

include(ExternalProject)

# It reads no openssl.cnf and loads no module, since the system's are for another build. And it
# leaves nothing to be done at exit, when a host's threads may still be using it.
set(
  isolated
  no-autoload-config
  no-dso
  no-engine
  no-module
  no-shared
  no-atexit
)
set(
  unused
  apps
  argon2
  aria
  bf
  blake2
  camellia
  cast
  cmp
  cms
  comp
  ct
  docs
  dtls
  ec2m
  gost
  idea
  makedepend
  md4
  mdc2
  ocb
  quic
  rmd160
  seed
  siphash
  siv
  slh-dsa
  sm2
  sm3
  sm4
  srp
  srtp
  tests
  ts
  ui-console
  whirlpool
)
list(TRANSFORM unused PREPEND no-)

set(folder "${PROJECT_BINARY_DIR}/openssl")
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
ExternalProject_Add(
  openssl
  SOURCE_DIR "${SOURCE_OF_openssl}"
  BINARY_DIR "${folder}"
  CONFIGURE_COMMAND
    perl <SOURCE_DIR>/Configure linux-${CMAKE_SYSTEM_PROCESSOR} --openssldir=/etc/ssl ${isolated}
    ${unused} "CC=${CMAKE_C_COMPILER}" "AR=${CMAKE_AR}" "RANLIB=${CMAKE_RANLIB}" "CFLAGS=${flags}"
  BUILD_COMMAND make --silent --jobs=${cores} build_libs
  BUILD_BYPRODUCTS "${folder}/libssl.a" "${folder}/libcrypto.a"
  INSTALL_COMMAND ""
)

add_library(system_certificates STATIC system_certificates.c)
add_dependencies(system_certificates openssl)
target_include_directories(
  system_certificates
  SYSTEM
  INTERFACE "${folder}/include" "${SOURCE_OF_openssl}/include"
)
target_link_libraries(system_certificates INTERFACE "${folder}/libssl.a" "${folder}/libcrypto.a")
target_link_options(system_certificates INTERFACE LINKER:-wrap,X509_get_default_cert_file)
set(KMIRROR_OPENSSL_TARGET system_certificates)
