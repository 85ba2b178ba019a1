"""A seeded disaster-recovery drill on real Kafka, judged by ordinary clients: `./dev drill`.

A round plays one of acts.ACTS under load.Load, lets faults.FAULTS strike between its steps, and
ends with judges.JUDGES. Each of its stops is judged at once, by stops.py. A feature joins the drill
by adding to those lists, or to stage.TOPICS.
"""
