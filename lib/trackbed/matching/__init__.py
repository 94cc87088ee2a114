"""Positions to structure types, and one run to another run's chainage."""
