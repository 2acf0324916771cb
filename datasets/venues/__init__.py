"""Finding a group somewhere to eat, under nine conditions of information and guidance."""
