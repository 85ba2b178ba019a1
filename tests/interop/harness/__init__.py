"""Real Kafka clusters, our broker and real clients, on loopback. Tests start from `Lab`."""
