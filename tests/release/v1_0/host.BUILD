# The BUILD file of a host that takes kmirror 1.0 from git.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_binary(
    name = "cxx_host",
    srcs = ["cxx_host.cc"],
    deps = ["@abseil-cpp//absl/time"] + ["@kmirror//:" + name for name in [
        "admin_service",
        "asio",
        "disk",
        "engine",
        "metrics",
        "settings",
        "tcp_source",
        "version",
        "wire",
    ]],
)

cc_library(
    name = "the_other_targets",
    testonly = True,
    deps = ["@kmirror//:" + name for name in [
        "admin_client",
        "audit",
        "capi",
        "coordinator",
        "epoch",
        "host",
        "log_store_contract",
        "metadata_log_contract",
        "mirror_lookup",
        "records",
        "simulator",
        "source_client_contract",
        "state",
        "state_codec",
        "testkit",
        "txn",
    ]],
)
