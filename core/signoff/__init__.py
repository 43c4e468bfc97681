"""Writing, reading and verifying sign-offs."""
