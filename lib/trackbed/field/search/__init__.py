"""The one search behind `identify`, `estimate_settlement` and `evolve`. Chapter 12 builds it step by step.

A record is an instrument's response to a few shapes on the ground, plus noise. The caller whitens it (`noise`,
`response`). `pursuit` then weighs each place against a `bank` of `shapes`, and `refit`s the chosen ones together.
"""
