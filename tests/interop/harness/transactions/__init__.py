"""Transactional applications, their failover, and whether they came through it exactly."""
