# ISA-L's CRCs. Its dispatcher chooses the instructions at run time, and so refers to all of them.

set(crc "${SOURCE_OF_isal}/crc")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  enable_language(ASM_NASM)
  file(GLOB sources "${crc}/crc16*.asm" "${crc}/crc32*.asm" "${crc}/crc_multibinary.asm")
else()
  file(GLOB sources "${crc}/aarch64/*_pmull.S" "${crc}/aarch64/*_fold.S" "${crc}/aarch64/*_ext.S")
  file(GLOB others "${crc}/aarch64/*.c" "${crc}/aarch64/crc_multibinary_arm.S")
  list(APPEND sources ${others} "${crc}/crc64_base.c")
endif()
add_library(isal STATIC "${crc}/crc_base.c" ${sources})
add_library(ISAL::isal ALIAS isal)
target_include_directories(isal PRIVATE "${SOURCE_OF_isal}/include/")
# What the assembler knows. Below 10 the AVX-512 variants are left out.
target_compile_definitions(isal PRIVATE AS_FEATURE_LEVEL=10 $<$<COMPILE_LANGUAGE:ASM>:__ASSEMBLY__>)

configure_file("${SOURCE_OF_isal}/include/crc.h" isal/isa-l/crc.h COPYONLY)
target_include_directories(isal SYSTEM INTERFACE "${PROJECT_BINARY_DIR}/isal")
