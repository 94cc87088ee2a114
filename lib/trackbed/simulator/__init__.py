"""Simulated track, lines, trains and rides. They make the same records as the readers do."""
