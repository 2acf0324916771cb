"""Tools, and the environments that offer them."""
