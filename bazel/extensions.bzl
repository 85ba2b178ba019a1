"""What a bzlmod host uses in place of the macros for WORKSPACE."""

load(":system_libraries.bzl", "kmirror_system_libraries")

def _system_libraries_impl(_ctx):
    kmirror_system_libraries()

system_libraries = module_extension(
    doc = "Each dependency, from the system's packages. `override_repo` puts in a host's own.",
    implementation = _system_libraries_impl,
)
