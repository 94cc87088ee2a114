# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Ride report

# %% [markdown] tags=["not-in-report"]
# Settlement of the track, estimated from the vertical acceleration of a car body. Set the parameters and run all
# cells, or make a page to forward with `trackbed report ride RIDE --gradients FILE --out DIR`.

# %% tags=["parameters"]
ride_file = None  # a table, or a phone's export as a folder or a zip; None runs the simulated sample
structures_file = None
gradients_file = None  # the line's slopes; without them, the curves are found in the ride
ledger_reading = {}  # arguments of read_ledger
ride_reading = {}  # arguments of read_ride, such as {"acceleration": 3, "speed_m_s": 20}
title = None  # such as the line and the track
limit_mm = None  # your own limit on the depth of a dip, or the height of a heave
vehicle = {}  # the car to try first, by how it differs from the metro B car: arguments of Vehicle
passengers = None  # None estimates the load from the ride
smooth_track = False  # True accepts a very weak ride, which is otherwise taken to be in units of g
pictures = 200  # the most sites to draw
out = None  # a folder for the tables

# %%
from dataclasses import replace

from IPython.display import display
from matplotlib.axes import Axes

import trackbed as tb
from trackbed.notebooks.page import SAMPLES, Page
from trackbed.plots import style
from trackbed.records import chainage

page = Page(limit_mm, pictures)
page.show("heading", title, simulated=ride_file is None)
if ride_file is None:
    ride_file = SAMPLES / "ride.csv"
ride = tb.read_ride(ride_file, **ride_reading)
ledger = None
if structures_file or gradients_file:
    ledger = tb.read_ledger(structures_file, gradients_file, **ledger_reading)
car = tb.Vehicle(**vehicle) if vehicle else None
settings = {"passengers": passengers, "smooth_track": smooth_track}
result = tb.estimate_settlement(ride, car, ledger=ledger, **settings)

# %%
CLEAR_SCORE = 3  # odds of 20 to 1

ranked = result.dips.sort_values("depth_mm", key=abs, ascending=False, kind="stable")
ranked.insert(0, "rank", range(1, len(ranked) + 1))
ranked["over_limit"] = ranked["depth_mm"].abs() >= (limit_mm or float("inf"))
over = ranked.loc[ranked["over_limit"], "rank"].tolist()


def describe(dip: tuple) -> dict[str, str]:
    """A site's row on the page. A depth is positive down."""
    return {
        "Place": chainage(dip.centre_m),
        "Shape": f"{'dip' if dip.depth_mm > 0 else 'heave'}, {dip.length_m:.0f} m long",
        "Moved": page.words.moved(-dip.depth_mm, -dip.upper_mm, -dip.lower_mm),
        "Score": f"{dip.score:.1f}",
        "Coordinates": page.words.coordinates(dip),
        "Caution": "may be ordinary track" if dip.score < CLEAR_SCORE else "",
    }


def draw_overview(ax: Axes) -> None:
    """The whole ride, with each site's rank."""
    result.plot(ax)
    points = ranked[["centre_m", "depth_mm"]].to_numpy()
    ax.plot(*points.T, "o", color=style.VERMILION, ms=4)
    style.label_ranks(ax, points, below=ranked["depth_mm"] > 0)


sites = [describe(dip) for dip in ranked.itertuples()]
brief = ["Shape", "Moved", "Coordinates", "Caution"]

# %%
page.show(
    "lead",
    sites,
    first=ranked["rank"].tolist(),
    columns=brief,
    if_none="No dip was found in the stretches that could be judged.",
    over=over,
    limit_mm=limit_mm,
    limited="depth",
    unjudged=result.unjudged,
)
caption = "The whole ride. Each site carries its rank; where sites crowd, only the first do."
page.show("figure", style.png(draw_overview), caption)

# %% [markdown]
# ## The sites
#
# The deepest come first. Designed vertical curves have been taken away: those of the line's slopes if they were
# given, and those that the ride itself shows. A place links to its picture.
#
# - **Shape**: a *dip* lies below the track on both sides, and a *heave* above it.
# - **Moved** is the depth, or the height, from a smooth line. Nine times in ten, the truth is within the brackets.
#   Your limit applies to this.
# - **Score** says how clearly a site stands out from the track around it. At 0, ordinary track is as likely a cause
#   as settlement, and at 3 the odds of settlement are 20 to 1.
# - **Coordinates** are latitude and longitude, if the ride has satellite fixes.

# %%
page.show("table", sites, drawn=pictures, over=over)

# %% [markdown]
# ## What could not be judged
#
# Nothing is estimated in these stretches, which does not mean that they are sound.

# %%
page.show("unjudged", result.unjudged)

# %% [markdown]
# ## Each site
#
# The line is the estimate, drawn downwards. Nine times in ten, the truth lies in the pale band. Grey was not judged.


# %%
def draw_dip(dip: tuple, ax: Axes) -> None:
    """One site, with some track on each side."""
    half_m = max(150, dip.length_m)
    ends_m = dip.centre_m - half_m, dip.centre_m + half_m
    replace(result, table=result.table[result.table["position_m"].between(*ends_m)]).plot(ax)
    ax.set_xlim(ends_m)
    ax.get_legend().remove()


drawn = style.close_ups(draw_dip, ranked[:pictures].itertuples(), height_in=2.4)
page.show("cards", sites, [drawn], brief, over)

# %% [markdown]
# ## Limits of the method
#
# - **A dip in a vertical curve is often missed** unless the slopes are given, since a curve of another radius
#   looks much the same.
# - **Long roughness and shallow settlement look alike.** On rough track a dip under 20 mm, or one over 100 m
#   long, may be missed or may be ordinary track.
# - **A slow train feels little**, so dips at stations are missed more often.
# - **Positions are the ride's own**, and only as right as its odometer or its satellite fixes.
# - **One ride shows no trend.** A site may have stood still since the line was built.
# - **The method was developed on simulated rides.** No dip that it reports has been confirmed in the field,
#   and it has no limit values of its own.
#
# ## How this report was made

# %%
reading = {"ride_reading": ride_reading, "ledger_reading": ledger_reading}
page.show("settings", settings | {"vehicle": vehicle, "limit_mm": limit_mm, "pictures": pictures} | reading)
page.say(*result.summary())
display(*filter(None, [ride, ledger]))
page.show("set_aside", ledger)
files = {"dips.csv": ranked, "settlement.csv": result.table, "unjudged.csv": result.unjudged}
if ledger is not None:
    files["set_aside.csv"] = ledger.set_aside
page.save(out, "ride", files, [ride_file, structures_file, gradients_file])
