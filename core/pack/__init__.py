"""Building a bundle from an author's files."""
