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
#
# Settlement of the track, estimated from the vertical acceleration of a car body. This is a screening aid and
# no safety assessment.

# %% [markdown] tags=["not-in-report"]
# Set the parameters and run all cells, or make a page to forward with `trackbed report ride RIDE --out DIR`.

# %% tags=["parameters"]
ride_file = None  # a table, or a phone's export as a folder or a zip; None runs the simulated sample
structures_file = None
gradients_file = None  # the line's slopes; without them, the curves are found in the ride
ledger_reading = {}  # arguments of read_ledger
ride_reading = {}  # arguments of read_ride, such as {"acceleration": 3, "speed_m_s": 20}
vehicle = {}  # the car to try first, by how it differs from the metro B car: arguments of Vehicle
passengers = None  # None estimates the load from the ride
smooth_track = False  # True accepts a very weak ride, which is otherwise taken to be in units of g
pictures = 200  # the most sites to draw
out = None  # a folder for the tables

# %%
from dataclasses import replace

import trackbed as tb
from trackbed.notebooks.page import SAMPLES, Page

page = Page()
if ride_file is None:
    page.say("These data are simulated: no file was given.")
    ride_file = SAMPLES / "ride.csv"
ride = tb.read_ride(ride_file, **ride_reading)
ledger = None
if structures_file or gradients_file:
    ledger = tb.read_ledger(structures_file, gradients_file, **ledger_reading)
car = tb.Vehicle(**vehicle) if vehicle else None
result = tb.estimate_settlement(ride, car, ledger=ledger, passengers=passengers, smooth_track=smooth_track)
page.say(*result.summary())
_ = result.plot()

# %% [markdown]
# ## The dips, deepest first
#
# *Lower* and *upper* bound the depth with a probability of 90 %. A negative depth is a heave.

# %%
ranked = result.dips.sort_values("depth_mm", key=abs, ascending=False, kind="stable")
ranked.insert(0, "rank", range(1, len(ranked) + 1))
page.table(ranked, "dips", if_empty="No dip was found in the stretches that could be judged.")
page.table(result.table.round(dict.fromkeys(result.table.filter(like="_m"), 2)), "settlement", [], "")

# %% [markdown]
# ## What could not be judged
#
# Nothing is estimated in these stretches, which does not mean that they are sound.

# %%
page.table(result.unjudged, "unjudged")

# %% [markdown]
# ## What was read

# %%
page.read(ride)
if ledger is not None:
    page.read(ledger)

# %% [markdown]
# ## Each site

# %%
for dip in page.each_site(ranked, pictures):
    start_m, end_m = dip["centre_m"] - 150, dip["centre_m"] + 150
    near = result.table[result.table["position_m"].between(start_m, end_m)]
    replace(result, table=near).plot().set_xlim(start_m, end_m)

# %% [markdown]
# ## Limits of the method
#
# - **A dip in a vertical curve is often missed** unless the slopes are given, since a curve of another radius
#   looks much the same.
# - **Long roughness and shallow settlement look alike.** On rough track a dip under 20 mm, or one over 100 m
#   long, may be missed or may be ordinary track.
# - **A slow train feels little**, so dips at stations are missed more often.
# - **Positions are the ride's own**, and only as right as its odometer or its satellite fixes.
# - **The method was developed on simulated rides.** No dip that it reports has been confirmed in the field,
#   and it applies no limit values.

# %%
page.save(out, [ride_file, structures_file, gradients_file])
