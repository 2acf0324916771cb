"""Runs an agent's commands in a sandbox, with limits on time, memory and disk."""
