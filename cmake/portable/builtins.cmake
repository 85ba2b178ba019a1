# What the compiler calls for arithmetic of 128 bits, which is a long double's on arm64.
#
# zig would link its whole runtime for these. That has a memcpy(), a memcmp() and more, which would
# take the place of libc's faster ones.

set(runtime "${PROJECT_BINARY_DIR}/builtins")
file(COPY "${ZIG_LIBRARY}/compiler_rt" DESTINATION "${runtime}")
file(GLOB parts RELATIVE "${runtime}" "${runtime}/*/*ti[34].zig" "${runtime}/*/*tf*.zig")
list(FILTER parts EXCLUDE REGEX _test)
foreach(part IN LISTS parts)
  string(APPEND imports "comptime { _ = @import(\"${part}\"); }\n")
endforeach()
file(CONFIGURE OUTPUT "${runtime}/builtins.zig" CONTENT "@imports@" @ONLY)
add_custom_command(
  OUTPUT "${runtime}/builtins.o"
  COMMAND "${ZIG_COMPILER}" builtins.zig
  DEPENDS "${runtime}/builtins.zig"
  WORKING_DIRECTORY "${runtime}"
)
add_library(builtins STATIC "${runtime}/builtins.o")
set_target_properties(builtins PROPERTIES LINKER_LANGUAGE C)
target_link_options(builtins INTERFACE -rtlib=none LINKER:-z,defs)
