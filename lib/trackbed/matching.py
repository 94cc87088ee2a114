"""Paper A's position matching (section 3.3): what does each place on the line lie on?"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from trackbed.records import ROUNDING_M, Floats, Ledger

TRANSITION_M = 200.0  # the paper's length, centred on a structure's end
CURVE_REACH_M = 400.0  # of a curve of unknown radius from its centre: a turn of 25 per mille on 30 km
TYPES = ("vertical_curve", "transition", "pier", "tunnel", "subgrade")


def vertical_curves(ledger: Ledger | None) -> pd.DataFrame:
    """The vertical curves between a ledger's slopes, by Paper A's Equation 3: S = R abs(tan a2 - tan a1).

    Parameters
    ----------
    ledger : Ledger or None
        Without slopes there are no curves.

    Returns
    -------
    DataFrame
        `start_m`, `end_m`, `centre_m`, `length_m`, and `turn_permille`, which is positive for a sag.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> from trackbed.matching import vertical_curves
    >>> slopes = pd.DataFrame({"start_m": [0, 900], "end_m": [900, 2000], "gradient_permille": [-2, 3]})
    >>> vertical_curves(tb.Ledger(pd.DataFrame(), slopes.assign(radius_m=20_000)))["length_m"].item()
    100.0
    """
    columns = ["start_m", "end_m", "centre_m", "length_m", "turn_permille"]
    if ledger is None or ledger.gradients is None:
        return pd.DataFrame(columns=columns, dtype=float)
    slopes = ledger.gradients
    centre_m, turn = slopes["end_m"].to_numpy()[:-1], np.diff(slopes["gradient_permille"])
    length_m = slopes["radius_m"].to_numpy()[:-1] * abs(turn) / 1000  # Equation 3: a gradient is a tangent
    table = pd.DataFrame(np.c_[centre_m - length_m / 2, centre_m + length_m / 2, centre_m, length_m, turn])
    meet = slopes["start_m"].to_numpy()[1:] - centre_m <= ROUNDING_M
    return table.set_axis(columns, axis=1)[meet & (length_m > 0)].reset_index(drop=True)


def curve_rise_mm(offset_m: Floats, length_m: float | Floats, turn_permille: float | Floats) -> Floats:
    """How far a vertical curve lifts the rail above the slope that leads into it.

    Parameters
    ----------
    offset_m : array
        Metres past the curve's centre.
    length_m : float
        Of the curve.
    turn_permille : float
        The change of gradient, positive for a sag.

    Returns
    -------
    array
        In millimetres.

    Examples
    --------
    >>> import numpy as np
    >>> from trackbed.matching import curve_rise_mm
    >>> curve_rise_mm(np.array([-50, 0, 50]), 100, 4)
    array([  0.,  50., 200.])
    """
    inside_m = np.clip(offset_m + length_m / 2, 0, length_m)
    return turn_permille * (inside_m**2 / (2 * length_m) + np.maximum(offset_m - length_m / 2, 0))


def transitions(ledger: Ledger) -> pd.DataFrame:
    """The 200 m around each end of a bridge or tunnel. Two entries of one kind that touch are one structure.

    Parameters
    ----------
    ledger : Ledger
        Its structures are used.

    Returns
    -------
    DataFrame
        `start_m` and `end_m`.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> from trackbed.matching import transitions
    >>> bridge = pd.DataFrame({"kind": ["bridge"], "start_m": [500], "end_m": [1500]})
    >>> transitions(tb.Ledger(bridge))["start_m"].tolist()
    [400.0, 1400.0]
    """
    rows = ledger.structures
    starts, ends = (set(zip(rows["kind"], rows[end].round(1), strict=True)) for end in ("start_m", "end_m"))
    centre_m = np.unique([position for _, position in starts ^ ends])
    return pd.DataFrame({"start_m": centre_m - TRANSITION_M / 2, "end_m": centre_m + TRANSITION_M / 2})


def within(position_m: ArrayLike, spans: pd.DataFrame) -> NDArray[np.bool_]:
    """Whether each position lies in any of some spans, ends included.

    Parameters
    ----------
    position_m : array
        In metres of chainage.
    spans : DataFrame
        `start_m` and `end_m`. They may overlap.

    Returns
    -------
    array of bool

    Examples
    --------
    >>> import pandas as pd
    >>> from trackbed.matching import within
    >>> within([5, 15], pd.DataFrame({"start_m": [0], "end_m": [10]})).tolist()
    [True, False]
    """
    started = np.searchsorted(np.sort(spans["start_m"].to_numpy(float)), position_m, "right")
    return started > np.searchsorted(np.sort(spans["end_m"].to_numpy(float)), position_m, "left")


def match(position_m: ArrayLike, ledger: Ledger | None, in_curve: ArrayLike | None = None) -> pd.DataFrame:
    """Paper A's position matching: what a deformation at each position would be called.

    Parameters
    ----------
    position_m : array
        In metres of chainage.
    ledger : Ledger or None
        Without slopes a curve cannot be ruled out, so the type is unknown. With slopes but no radii, that is so
        within 400 m of each change of gradient.
    in_curve : array of bool, optional
        Overrules the ledger on which positions are vertical curves.

    Returns
    -------
    DataFrame
        `type`: vertical_curve, which comes first as in the paper, transition, pier, tunnel, subgrade or unknown.
        `structure`: transition, bridge, tunnel, subgrade or unknown. `name`: that of the structure.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> from trackbed.matching import match
    >>> bridge = pd.DataFrame({"kind": ["bridge"], "start_m": [500], "end_m": [1500]})
    >>> match([100, 550, 1000], tb.Ledger(bridge))["structure"].tolist()
    ['subgrade', 'transition', 'bridge']
    """
    x = np.atleast_1d(np.asarray(position_m, dtype=float))
    table = pd.DataFrame({"type": "unknown", "structure": "unknown", "name": ""}, index=range(len(x)))
    if ledger is None:
        return table
    rows = ledger.structures
    outside = ~ledger.covers(x)
    at_transition = within(x, transitions(ledger))
    on = [within(x, rows[rows["kind"] == kind]) for kind in ("bridge", "tunnel")]
    table["structure"] = np.select(
        [outside, at_transition, *on], ["unknown", "transition", "bridge", "tunnel"], "subgrade"
    )
    if ledger.gradients is not None:
        curve = within(x, vertical_curves(ledger)) if in_curve is None else np.asarray(in_curve, dtype=bool)
        table["type"] = table["structure"].replace("bridge", "pier").mask(curve & ~outside, "vertical_curve")
        if ledger.gradients["radius_m"].isna().all():
            changes_m = ledger.gradients["end_m"].to_numpy()[:-1]
            table.loc[(abs(x[:, None] - changes_m) < CURVE_REACH_M).any(axis=1), "type"] = "unknown"
    if "name" in rows:
        for i in np.flatnonzero(~outside & (at_transition | on[0] | on[1])):
            nearest = np.argmin(np.maximum(rows["start_m"] - x[i], x[i] - rows["end_m"]))
            table.loc[i, "name"] = rows["name"].fillna("").iloc[nearest]
    return table


def match_events(events: pd.DataFrame, ledger: Ledger | None) -> pd.DataFrame:
    """Match the events of a scan. As in the paper, one is a curve if any of its windows is centred in one.

    Parameters
    ----------
    events : DataFrame
        `start_m`, `end_m` and `centre_m`, with the index 0, 1, 2 and so on.
    ledger : Ledger or None
        As for `match`.

    Returns
    -------
    DataFrame
        The events, with the columns of `match`.

    Examples
    --------
    >>> import pandas as pd
    >>> from trackbed.matching import match_events
    >>> match_events(pd.DataFrame({"start_m": [0], "end_m": [80], "centre_m": [40]}), None)["type"].item()
    'unknown'
    """
    curves = vertical_curves(ledger)
    started = np.searchsorted(curves["start_m"], events["end_m"], "right")
    in_curve = started > np.searchsorted(curves["end_m"], events["start_m"])
    return events.join(match(events["centre_m"], ledger, in_curve))
