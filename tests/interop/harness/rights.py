"""ACLs, as Kafka's admin client sees and changes them."""

from enum import IntEnum
from typing import NamedTuple

from harness.cluster import Cluster
from harness.waiting import wait_for


class Resource(IntEnum):
    TOPIC = 2
    GROUP = 3
    CLUSTER = 4
    TRANSACTIONAL_ID = 5


class Operation(IntEnum):
    ALL = 2
    READ = 3
    WRITE = 4
    DESCRIBE = 8
    DESCRIBE_CONFIGS = 10


_LITERAL, _PREFIXED = 3, 4
_ALLOW = 3


class Acl(NamedTuple):
    """With the numbers, and in the order, of the wire."""

    resource: int
    name: str
    pattern: int
    principal: str
    host: str
    operation: int
    permission: int

    def __repr__(self) -> str:
        verb = "allow" if self.permission == _ALLOW else "deny"
        name = f"{self.name}..." if self.pattern == _PREFIXED else self.name
        right = f"{Operation(self.operation).name} on {Resource(self.resource).name} {name}"
        return f"{verb} {self.principal} {right}"


def allow(
    user: str, operation: Operation, resource: Resource, name: str, prefixed: bool = False
) -> Acl:
    pattern = _PREFIXED if prefixed else _LITERAL
    return Acl(resource, name, pattern, f"User:{user}", "*", operation, _ALLOW)


def acls_of(cluster: Cluster) -> set[Acl]:
    return {Acl(*fields) for fields in cluster.admin("acls")}


def grant(cluster: Cluster, *acls: Acl) -> None:
    for acl in acls:
        cluster.admin("create_acl", acl=acl)
    wait_for(lambda: acls_of(cluster).issuperset(acls), f"the grant of {acls}")


def revoke(cluster: Cluster, *acls: Acl) -> None:
    for acl in acls:
        cluster.admin("delete_acl", acl=acl)
    wait_for(lambda: acls_of(cluster).isdisjoint(acls), f"the revocation of {acls}")
