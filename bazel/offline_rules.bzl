"""Stand-ins for the rule sets that Bazel would otherwise download."""

def _forwarding(rules):
    return "\n".join([
        "def {0}(**kwargs):\n    native.{0}(**kwargs)\n".format(rule)
        for rule in rules
    ])

_STUBS = {
    "remote_coverage_tools": {
        "BUILD": "\n".join([
            'filegroup(name = "{}", visibility = ["//visibility:public"])'.format(name)
            for name in ["coverage_report_generator", "lcov_merger"]
        ]),
    },
    "rules_cc": {
        "cc/BUILD": "",
        "cc/defs.bzl": _forwarding([
            "cc_binary",
            "cc_library",
            "cc_test",
            "cc_toolchain",
            "cc_toolchain_suite",
        ]),
    },
    "rules_java": {
        "java/BUILD": "",
        "java/defs.bzl": _forwarding([
            "java_binary",
            "java_import",
            "java_library",
            "java_runtime",
            "java_toolchain",
        ]),
    },
}

def _stub_repository_impl(ctx):
    for path, text in ctx.attr.files.items():
        ctx.file(path, text)

_stub_repository = repository_rule(
    implementation = _stub_repository_impl,
    attrs = {"files": attr.string_dict()},
)

# buildifier: disable=unnamed-macro
def kmirror_offline_rules():
    """Lets Debian's Bazel build without a network. Skips rule sets that are already defined."""
    for name, files in _STUBS.items():
        if not native.existing_rule(name):
            _stub_repository(name = name, files = files)
