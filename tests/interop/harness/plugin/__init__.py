"""Clusters with the plug-in that tests share, and the calls between their nodes."""
