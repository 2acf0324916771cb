"""Reading one trial, or two side by side."""
