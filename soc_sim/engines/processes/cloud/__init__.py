"""Clusters and the links from their queues."""
