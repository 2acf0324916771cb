"""Running an agent's commands where they can harm nothing."""
