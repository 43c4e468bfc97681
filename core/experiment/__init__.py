"""Measuring claims on a real model. PyTorch is imported here and nowhere else."""
