"""`evolve`: what is moving, from repeated levels or rides. Start at `sites`.

`levels` or `rides` makes a `stack` of the runs on one grid. `change` searches their differences, and measures each
site in each run. `trends` reads those sizes, and `forecast` carries them on.
"""
