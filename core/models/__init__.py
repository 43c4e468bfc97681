"""Loading a model and running it. Only this package imports PyTorch, and `runs`, `source` and `tokens` do not."""
