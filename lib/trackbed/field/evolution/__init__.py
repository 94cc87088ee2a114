"""`evolve`: what is moving, from repeated levels or rides. Start at `sites`.

`level_stack` or `ride_stack` puts the runs on one grid. `change` searches their differences, and `places` sizes
what it finds in each run. `trends` reads those sizes, and `verdict` makes each place a row of the table.
"""
