"""A target's sources as one file, so that their headers are parsed and instantiated once."""

def _unity_source_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".cc")
    ctx.actions.run_shell(
        arguments = [output.path] + [src.path for src in ctx.files.srcs],
        # With #line, diagnostics and stack traces name the real sources.
        command = """out=$1; shift; for src; do echo "#line 1 \\"$src\\""; cat "$src"; done >"$out" """,
        inputs = ctx.files.srcs,
        mnemonic = "Concatenate",
        outputs = [output],
    )
    return [DefaultInfo(files = depset([output]))]

unity_source = rule(
    doc = "Names in the sources' anonymous namespaces must differ.",
    implementation = _unity_source_impl,
    attrs = {"srcs": attr.label_list(allow_files = [".cc"])},
)
