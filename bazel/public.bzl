"""The public API: what a page of the manual teaches, or a host needs.

What the manual shows keeps working, and the rest may change.
"""

# Other projects depend on these as @kmirror//:NAME.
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

# Each is included as kmirror/NAME. The archive holds these and no others, so
# //tests/release:headers_test fails if one of them includes another of the project's.
PUBLIC_HEADERS = [
    "adapters/asio/executor.h",
    "adapters/asio/loop_thread.h",
    "adapters/client/admin_client.h",
    "adapters/client/allow_list.h",
    "adapters/client/client_options.h",
    "adapters/client/operations.h",
    "adapters/client/tcp_source.h",
    "adapters/disk/disk_store.h",
    "adapters/disk/keyed_log.h",
    "adapters/disk/node_metadata.h",
    "adapters/disk/partition_logs.h",
    "admin_service.h",
    "audit/channel.h",
    "audit/dry_run.h",
    "audit/salvage.h",
    "audit/verify.h",
    "capabilities.h",
    "capi/kmirror.h",
    "coordinator.h",
    "engine.h",
    "engine_options.h",
    "epoch/epoch_history.h",
    "epoch/fencing.h",
    "group_offset.h",
    "host.h",
    "log_store.h",
    "metadata_log.h",
    "metrics.h",
    "mirror_lookup.h",
    "observer.h",
    "settings.h",
    "source_client.h",
    "state/catalog.h",
    "state/partition_record.h",
    "state/partition_state.h",
    "state/record_codec.h",
    "state/retry.h",
    "state/shard.h",
    "state/state_machine.h",
    "state/stop_report.h",
    "status.h",
    "sync_target.h",
    "testkit/contracts/harness.h",
    "testkit/contracts/log_store_contract.h",
    "testkit/contracts/metadata_log_contract.h",
    "testkit/contracts/source_client_contract.h",
    "testkit/hooks.h",
    "testkit/inspection.h",
    "testkit/options.h",
    "testkit/simulator/simulator.h",
    "testkit/world.h",
    "txn/open_transaction.h",
    "txn/producer_tracker.h",
    "txn/stop_batches.h",
    "version.h",
    "wire/acl.h",
    "wire/admin.h",
    "wire/admin_carrier.h",
    "wire/admin_reports.h",
    "wire/error_code.h",
    "wire/record_batch.h",
    "wire/records.h",
    "wire/types.h",
]

def public_targets(name = None):  # buildifier: disable=unused-variable
    """Declares each under its public name."""
    for alias, actual in dict(PUBLIC_LIBRARIES, **PUBLIC_TEST_LIBRARIES).items():
        native.alias(
            name = alias,
            actual = actual,
            testonly = alias in PUBLIC_TEST_LIBRARIES,
            visibility = ["//visibility:public"],
        )
