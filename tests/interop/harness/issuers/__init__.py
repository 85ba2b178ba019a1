"""Servers on loopback that issue tickets and tokens."""
