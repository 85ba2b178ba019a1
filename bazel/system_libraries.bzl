"""The system's libraries, under the labels that the Bazel Central Registry gives them."""

def _absl(package, targets):
    return {"absl/{}:{}".format(package, name): ["absl_" + name] for name in targets}

def _merged(parts):
    return {label: modules for part in parts for label, modules in part.items()}

# Repository -> "package:target" -> pkg-config modules. A header-only library has none.
_LIBRARIES = {
    "abseil-cpp": _merged([
        _absl("base", ["core_headers"]),
        _absl("cleanup", ["cleanup"]),
        _absl("container", ["btree", "flat_hash_map", "flat_hash_set", "inlined_vector"]),
        _absl("functional", ["any_invocable", "function_ref"]),
        _absl("hash", ["hash"]),
        _absl("status", ["status", "statusor"]),
        _absl("strings", ["cord", "str_format", "strings"]),
        _absl("time", ["time"]),
        _absl("types", ["span"]),
    ]),
    "asio": {":asio": []},
    "cli11": {":cli11": []},
    "google_benchmark": {":benchmark": ["benchmark"]},
    "googletest": {
        ":gtest": ["gmock"],
        ":gtest_main": ["gmock_main"],
    },
    "isa-l": {":isa-l": ["libisal"]},
    "librdkafka": {":librdkafka": ["rdkafka"]},
    "lz4": {":lz4": ["liblz4"]},
    "nlohmann_json": {":json": []},
    "openssl": {
        ":crypto": ["libcrypto"],
        ":ssl": ["libssl", "libcrypto"],
    },
    "protobuf": {":protobuf_lite": ["protobuf-lite"]},
    "re2": {":re2": ["re2"]},
    "snappy": {":snappy": ["snappy"]},
    "utfcpp": {":utfcpp": []},
    "zlib": {":zlib": ["zlib"]},
    "zstd": {":zstd": ["libzstd"]},
}

_PROGRAMS = {"protobuf": ["protoc"]}

def _link_flags(ctx, modules):
    if not modules:
        return []
    result = ctx.execute(["pkg-config", "--libs"] + modules)
    if result.return_code != 0:
        fail("{} is not installed; `./dev setup` installs it.\n{}".format(modules[0], result.stderr))
    return [flag for flag in result.stdout.strip().split(" ") if flag]

def _system_repository_impl(ctx):
    packages = {"": []}
    for label, modules in ctx.attr.libraries.items():
        package, name = label.split(":")
        rule = "cc_library(name = {}, linkopts = {})".format(repr(name), _link_flags(ctx, modules))
        packages.setdefault(package, []).append(rule)
    for program in ctx.attr.programs:
        path = ctx.which(program)
        if not path:
            fail("{} is not installed; `./dev setup` installs it.".format(program))
        ctx.symlink(path, program)
        packages[""].append("exports_files([{}])".format(repr(program)))
    for package, rules in packages.items():
        header = ['package(default_visibility = ["//visibility:public"])']
        ctx.file((package or ".") + "/BUILD", "\n".join(header + rules))

_system_repository = repository_rule(
    implementation = _system_repository_impl,
    attrs = {
        "libraries": attr.string_list_dict(),
        "programs": attr.string_list(),
    },
)

# buildifier: disable=unnamed-macro
def kmirror_system_libraries():
    """Defines each dependency from the system's packages, unless it is already defined."""
    for name, libraries in _LIBRARIES.items():
        if not native.existing_rule(name):
            _system_repository(
                name = name,
                libraries = libraries,
                programs = _PROGRAMS.get(name, []),
            )
