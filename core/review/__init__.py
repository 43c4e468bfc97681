"""Reviewing a bundle: the check, its cache, and replays."""
