"""The one path by which an agent reaches models and tools, and by which all of it becomes events."""
