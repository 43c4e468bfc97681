"""Views of a review that need no terminal: receipts, and what a notebook shows."""
