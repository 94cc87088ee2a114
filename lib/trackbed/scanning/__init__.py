"""Ways to scan a prepared channel. Each gives a table with `start_m`, `end_m`, `centre_m` and `score`."""
