"""What people touch: the command line and the full-screen console."""
