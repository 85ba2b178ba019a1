"""The JNI headers of the JDK that JAVA_HOME names, or else of the `javac` on PATH."""

_BUILD = """cc_library(
    name = "jni",
    hdrs = ["include/jni.h", "include/jni_md.h"],
    includes = ["include"],
    visibility = ["//visibility:public"],
)
"""

def _jni_repository_impl(ctx):
    javac = ctx.which("javac")
    home = ctx.os.environ.get("JAVA_HOME") or (javac and str(javac.realpath.dirname.dirname))
    if not home or not ctx.path(home + "/include/jni.h").exists:
        fail("The Kafka plug-in needs a JDK; `./dev plugin` installs one.")
    ctx.symlink(home + "/include/jni.h", "include/jni.h")
    ctx.symlink(home + "/include/linux/jni_md.h", "include/jni_md.h")
    ctx.file("BUILD", _BUILD)

jni_repository = repository_rule(
    implementation = _jni_repository_impl,
    environ = ["JAVA_HOME"],
    local = True,
)
