"""Client quotas, as Kafka's admin client sees and changes them."""

from collections.abc import Mapping
from typing import NamedTuple

from harness.cluster import Cluster
from harness.waiting import wait_until_equal

DEFAULT = "<default>"
PRODUCE, CONSUME = "producer_byte_rate", "consumer_byte_rate"

_TYPES = ("user", "client-id")


class Quota(NamedTuple):
    """What is limited, and for whom. Each name may be DEFAULT."""

    key: str
    user: str = ""
    client_id: str = ""


def quotas_of(cluster: Cluster) -> dict[Quota, float]:
    return {
        Quota(key, *((entity[t] or DEFAULT) if t in entity else "" for t in _TYPES)): value
        for entity, values in cluster.admin("quotas")
        for key, value in values.items()
    }


def set_quotas(cluster: Cluster, quotas: Mapping[Quota, float | None]) -> None:
    """None removes a quota."""
    for quota, value in quotas.items():
        names = zip(_TYPES, (quota.user, quota.client_id), strict=True)
        entity = {kind: None if name == DEFAULT else name for kind, name in names if name}
        cluster.admin("set_quota", entity=entity, key=quota.key, value=value)
    wait_for_quotas(cluster, quotas)


def wait_for_quotas(cluster: Cluster, quotas: Mapping[Quota, float | None]) -> None:
    """Until these have those values, or are absent for None. It ignores any others."""

    def present() -> dict[Quota, float | None]:
        held = quotas_of(cluster)
        return {quota: held.get(quota) for quota in quotas}

    wait_until_equal(present, dict(quotas))
