"""A header that g++ parses once for all sources, which saves a third of a build."""

# Bazel 4 has these built in, and its rules_cc does not export them.
# buildifier: disable=native-cc-common
# buildifier: disable=native-cc-info
def _precompiled_header_impl(ctx):
    toolchain = ctx.attr._cc_toolchain[cc_common.CcToolchainInfo]
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    options = ctx.fragments.cpp
    output = ctx.actions.declare_file(ctx.label.name + ".gch")
    variables = cc_common.create_compile_variables(
        cc_toolchain = toolchain,
        feature_configuration = features,
        output_file = output.path,
        source_file = ctx.file.header.path,
        use_pic = True,
        user_compile_flags = options.copts + options.cxxopts + ctx.attr.copts + ["-iquote."],
    )
    action = {"action_name": "c++-compile", "feature_configuration": features}
    ctx.actions.run(
        arguments = ["-xc++-header"] +
                    cc_common.get_memory_inefficient_command_line(variables = variables, **action),
        executable = cc_common.get_tool_for_action(**action),
        inputs = [ctx.file.header] + ctx.files.includes,
        mnemonic = "Precompile",
        outputs = [output],
        use_default_shell_env = True,
    )
    context = cc_common.create_compilation_context(headers = depset([output]))
    return [CcInfo(compilation_context = context)]

precompiled_header = rule(
    doc = "Sources that depend on this use it with `-include $(BINDIR)/PACKAGE/NAME`.",
    implementation = _precompiled_header_impl,
    attrs = {
        "copts": attr.string_list(doc = "Must match those of the sources."),
        "header": attr.label(allow_single_file = [".h"]),
        "includes": attr.label_list(allow_files = [".h"]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
)
