"""All that other projects may depend on, as @kmirror//:NAME. No name here may ever go.

The public headers are those of these targets and their dependencies, outside internal/ folders.
"""

PUBLIC_LIBRARIES = {
    "admin_client": "//adapters/client:operations",
    "admin_service": "//mirror_lib:admin_service",
    "asio": "//adapters/asio",
    "audit": "//mirror_lib/audit",
    "capi": "//capi",
    "coordinator": "//mirror_lib:coordinator",
    "disk": "//adapters/disk",
    "engine": "//mirror_lib:engine",
    "epoch": "//epoch",
    "host": "//mirror_lib:host",
    "metrics": "//mirror_lib:metrics",
    "mirror_lookup": "//mirror_lib:mirror_lookup",
    "properties": "//adapters/properties",
    "records": "//wire:records",
    "settings": "//mirror_lib:settings",
    "simulator": "//testkit/simulator",
    "state": "//state",
    "state_codec": "//state:record_codec",
    "tcp_source": "//adapters/client:tcp_source",
    "testkit": "//testkit",
    "txn": "//txn",
    "version": "//mirror_lib:version",
    "wire": "//wire",
}

# These link GoogleTest.
PUBLIC_TEST_LIBRARIES = {
    "log_store_contract": "//testkit/contracts:log_store",
    "metadata_log_contract": "//testkit/contracts:metadata_log",
    "source_client_contract": "//testkit/contracts:source_client",
    "sync_target_contract": "//testkit/contracts:sync_target",
}

def public_targets(name = None):  # buildifier: disable=unused-variable
    """Declares each under its public name."""
    for alias, actual in dict(PUBLIC_LIBRARIES, **PUBLIC_TEST_LIBRARIES).items():
        native.alias(
            name = alias,
            actual = actual,
            testonly = alias in PUBLIC_TEST_LIBRARIES,
            visibility = ["//visibility:public"],
        )
