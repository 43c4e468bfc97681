"""What is claimed: components, circuits, prompts, metrics and the claims that name them."""
