# `cmake --install` gives the part of the archive that a host in C, Go or the like needs.

file(STRINGS mirror_lib/version.h VERSION REGEX "define KMIRROR_VERSION ")
string(REGEX MATCH "[0-9][^\"]+" VERSION "${VERSION}")

function(_kmirror_install name DESCRIPTION REQUIRES)
  get_target_property(target kmirror::${name} ALIASED_TARGET)
  if(NOT target)
    install(CODE "message(WARNING \"kmirror::${name} is left out: a library was missing.\")")
    return()
  endif()
  set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${target} DESTINATION lib)

  get_target_property(file ${target} OUTPUT_NAME)
  string(REPLACE _ - MODULE kmirror-${name})
  set(LIBS "-L\${libdir} -l${file} -Wl,-rpath,\${libdir}")
  configure_file(bazel/package/module.pc.in ${MODULE}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${MODULE}.pc" DESTINATION lib/pkgconfig)
endfunction()

_kmirror_install(c "the C API" "")
_kmirror_install(testkit_c "the test kit's C API" "kmirror-c = ${VERSION}")

install(FILES mirror_lib/version.h DESTINATION include/kmirror)
file(GLOB_RECURSE headers RELATIVE "${PROJECT_SOURCE_DIR}" capi/kmirror*.h)
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION include/kmirror/${folder})
endforeach()
