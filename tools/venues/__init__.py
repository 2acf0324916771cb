"""Maps, simulated people, and the environment in which an agent finds a group somewhere to eat."""
