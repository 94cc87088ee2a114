"""What a ride showed of its car, its sensor and its track, in sentences."""

import numpy as np
import pandas as pd

from trackbed.field.search.shapes import is_design, is_kink
from trackbed.field.settlement.car import Car, bounce_hz
from trackbed.field.settlement.ride_scan import RideScan
from trackbed.records import chainage
from trackbed.simulator.vehicle import Vehicle


def about_the_car(car: Car, given: Vehicle | None) -> str:
    """Which car was used, and with what load."""
    name = "the metro B car" if given in (None, Vehicle()) else "the given car"
    if car.fitted:
        return (
            f"The ride is not that of {name}, so the response was taken from the ride: a bounce at "
            f"{bounce_hz(car.vehicle):.2f} Hz, and bogies {car.vehicle.bogie_centres_m:.1f} m apart."
        )
    if not len(car.passengers):
        return f"Vehicle: {name}."
    loads = " to ".join(f"{each:.0f}" for each in np.unique(np.sort(car.passengers)[[0, -1]].round()))
    return f"Vehicle: {name}. Passengers {'estimated from the ride' if car.weighed else 'assumed'}: {loads}."


def about_the_track(scan: RideScan, events: pd.DataFrame) -> list[str]:
    """The roughness, the tilt, and the shapes that were taken away as no settlement."""
    shapes = scan.found.shapes
    listed = np.sum(shapes["designed"] & ~is_kink(shapes))
    found = np.sum(is_design(shapes) & (shapes["score"] > 0))
    notes = [
        f"The track is {np.sqrt(scan.background.power):.2f} times as rough as class 6.",
        f"Sensor tilt: {abs(np.degrees(scan.tilt_rad)):.1f} degrees.",
        f"Curves taken away: {listed} from the ledger, and {found} found in the ride.",
    ]
    if len(steps := events[events["shape"] == "step"]):
        places = ", ".join(
            f"{each.size_mm:+.0f} mm at {chainage(each.centre_m)}" for each in steps.itertuples()
        )
        notes.append(f"Steps in the level, as the ramp of a cant makes, are not counted: {places}.")
    return notes + scan.notes
