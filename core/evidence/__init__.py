"""Readers for the files that a claim cites."""
