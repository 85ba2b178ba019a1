"""A shared library that exports only what a version script names."""

load(":defs.bzl", "kmirror_binary")

def kmirror_shared_library(name, exports, **kwargs):
    """`name` is the file's, and `exports` the version script."""
    kmirror_binary(
        name = name,
        additional_linker_inputs = [exports],
        # Whatever the script says, gold exports our copies of libstdc++'s inline functions. GNU ld
        # does not, but it lacks --start-lib.
        features = ["-supports_start_end_lib"],
        linkopts = [
            "-fuse-ld=bfd",
            "-Wl,--no-undefined",
            "-Wl,--version-script=$(location {})".format(exports),
            "-Wl,-soname," + name,
        ],
        linkshared = True,
        **kwargs
    )
