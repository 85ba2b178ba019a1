"""A shared library that exports only what a version script names."""

load(":defs.bzl", "kmirror_binary")

# No release breaks the binary interface, so this does not follow the release's number.
_ABI_VERSION = 1

def kmirror_shared_library(name, exports, **kwargs):
    """`name` is the file's, and `exports` the version script. The soname is `name`.1."""
    kmirror_binary(
        name = name,
        additional_linker_inputs = [exports],
        # Whatever the script says, gold exports our copies of libstdc++'s inline functions. GNU ld
        # does not, but it lacks --start-lib.
        features = ["-supports_start_end_lib"],
        linkopts = [
            "-fuse-ld=bfd",
            # pkg-config names all of Abseil's parts, and most are not called from here.
            "-Wl,--as-needed",
            "-Wl,--no-undefined",
            "-Wl,--version-script=$(location {})".format(exports),
            "-Wl,-soname,{}.{}".format(name, _ABI_VERSION),
        ],
        linkshared = True,
        **kwargs
    )
