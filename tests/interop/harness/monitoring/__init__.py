"""Prometheus, and what it scrapes."""
