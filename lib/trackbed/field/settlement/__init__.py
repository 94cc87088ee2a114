"""`estimate_settlement`: the dips under a ride. Start at `estimate`.

A ride is cut into `pieces` and checked (`plausible`), shows its `car`, and becomes the `curvature` of the track.
`ride_scan` searches that for dips and curves, against the errors of the `sensor` and the track's `background`.
Their draws make the `profile`.
"""
