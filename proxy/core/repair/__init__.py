"""Changes what has one reading, and declines all else."""
