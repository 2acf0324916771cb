"""Word problems made from a seed, so that no model has seen them. The templates are model-written."""
