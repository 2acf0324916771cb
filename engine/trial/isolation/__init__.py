"""Running users' agents and tools in processes of their own.

The trial itself stays in bakeoff's process, with its clock, events, models and built-in environments. Only the
user's code runs outside, and its calls are forwarded, so that killing it loses nothing that was recorded.
"""
