"""The C++ rules of this project: warnings as errors, and includes that begin with kmirror/."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load(":unity.bzl", "unity_source")

_COPTS = [
    "-Wall",
    "-Wextra",
    # Requests are built with designated initialisers that leave defaults out.
    "-Wno-missing-field-initializers",
    # g++ 12 reports both of these wrongly, inside std::optional and std::string.
    "-Wno-maybe-uninitialized",
    "-Wno-restrict",
    # g++ takes what follows a #line for a header, where an anonymous namespace would be a mistake.
    "-Wno-subobject-linkage",
    "-Wno-unknown-warning-option",
]

def _is_dependency():
    return native.repository_name() != "@"

def _if_precompiled(values):
    return select({"//bazel/precompiled:enabled": values, "//conditions:default": []})

def _precompiled_header(srcs, copts, deps):
    """The one that was compiled with the same language and options, if any."""
    if _is_dependency() or any([src.endswith(".c") for src in srcs]):
        return None
    if "-Og" not in copts:
        return "library"
    return "test" if any([dep.startswith("@googletest") for dep in deps]) else None

def _sources(name, srcs):
    joined = [src for src in srcs if src.endswith(".cc")]
    if len(joined) < 2:
        return srcs
    unity_source(name = name + ".unity", srcs = joined, visibility = ["//visibility:private"])
    return [src for src in srcs if src not in joined] + select({
        "//bazel:separate_sources": joined,
        "//conditions:default": [name + ".unity"],
    })

def _attributes(name, srcs = [], copts = [], deps = [], **others):
    header = _precompiled_header(srcs, copts, deps)
    if header:
        copts = copts + _if_precompiled(["-include$(BINDIR)/bazel/precompiled/" + header])
        deps = deps + _if_precompiled(["//bazel/precompiled:" + header])

    # A host's compiler may have warnings that ours lacks.
    copts = _COPTS + ([] if _is_dependency() else ["-Werror"]) + copts
    return dict(others, name = name, srcs = _sources(name, srcs), copts = copts, deps = deps)

def _include_prefix():
    package = native.package_name()
    return "kmirror" + ("/" + package).replace("/mirror_lib", "", 1)

def kmirror_library(name, **kwargs):
    """A library. wire/x.h is included as kmirror/wire/x.h, and mirror_lib/x.h as kmirror/x.h."""
    cc_library(
        include_prefix = _include_prefix(),
        strip_include_prefix = "/" + native.package_name(),
        **_attributes(name, **kwargs)
    )

def kmirror_binary(name, **kwargs):
    """A program."""
    cc_binary(**_attributes(name, **kwargs))

def kmirror_test(name, deps = [], copts = [], size = "small", **kwargs):
    """A GoogleTest program. Its own sources are barely optimised, which halves their build time."""
    deps = deps + ["@googletest//:gtest_main"]
    cc_test(size = size, **_attributes(name, copts = ["-Og"] + copts, deps = deps, **kwargs))

def kmirror_proto_library(name, src, **kwargs):
    """The C++ code for one .proto file of this package."""
    prefix = _include_prefix()
    stem = src[:-len(".proto")]
    native.genrule(
        name = name + "_sources",
        srcs = [src],
        outs = [stem + ".pb.cc", stem + ".pb.h"],
        cmd = ("$(location @protobuf//:protoc) -I{0}=$$(dirname $<) --cpp_out=$(RULEDIR) $< && " +
               "mv $(RULEDIR)/{0}/{1}.pb.* $(RULEDIR)").format(prefix, stem),
        tools = ["@protobuf//:protoc"],
    )
    kmirror_library(
        name = name,
        srcs = [stem + ".pb.cc"],
        hdrs = [stem + ".pb.h"],
        copts = ["-Wno-error"],
        deps = ["@protobuf//:protobuf_lite"],
        **kwargs
    )
