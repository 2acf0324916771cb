"""Offering an agent to other programs over A2A."""
