"""How much a claim's evidence supports."""
