"""Files to records, and results to files. Only this package knows layouts and chainage notations.

`sources` opens a file, `layout` finds the table in it, and `table.Table` reads its columns. `names` says what a
header means and `cells` what a cell means; `quantities` and `position` settle units and signs from the two.
`level_file`, `ride_file` and `ledger_file` make the records.
"""
