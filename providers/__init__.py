"""Clients for the servers that run models."""
