"""What may strike between two steps of an act. Each returns a few words for the round's line."""

from collections.abc import Callable

from drill.scene import Scene
from drill.stage import TOPICS, heal, name_of


def kill(scene: Scene) -> str:
    """One of three brokers stays down for the next step. A lone one starts again at once."""
    cluster, broker = scene.chance.choice([(c, id) for c in scene.stage.living for id in c.nodes])
    cluster.kill(broker)
    if not cluster.addresses:
        heal(cluster)
    return f"kill {name_of(cluster)}{broker}"


def elect(scene: Scene) -> str:
    """Spreads the leaders anew."""
    for cluster in scene.stage.living:
        if len(cluster.nodes) > 1:
            for topic in TOPICS:
                cluster.lead_from(scene.chance.choice(list(cluster.nodes)), [topic.name])
            return f"elect on {name_of(cluster)}"
    return kill(scene)


FAULTS: list[Callable[[Scene], str]] = [kill, elect, elect]
