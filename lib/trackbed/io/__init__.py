"""Files to records, and results to files. Only this package knows layouts and chainage notations.

A source becomes a `table.Table` of text cells, by way of `layout`. `names` says what a header means, `cells`
what a cell means, and `level`, `ride` and `ledger` make the records.
"""
