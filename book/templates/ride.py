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
ride_file = None  # None runs the simulated sample
ride_reading = {}  # arguments of read_ride, such as {"acceleration": 3, "speed_m_s": 20}
vehicle = {}  # where the vehicle differs from the metro B car: arguments of Vehicle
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
result = tb.estimate_settlement(ride, tb.Vehicle(**vehicle), passengers=passengers, smooth_track=smooth_track)
page.say(*result.summary())
_ = result.plot()

# %% [markdown]
# ## The dips, deepest first
#
# *Lower* and *upper* bound the depth with a probability of 90 %. A negative depth is a heave.

# %%
ranked = result.dips.sort_values("depth_mm", key=abs, ascending=False, kind="stable")
ranked.insert(0, "rank", range(1, len(ranked) + 1))
page.table(ranked.round(2), "dips", if_empty="No dip was found in the stretches that could be judged.")
page.table(result.table.round(2), "settlement", [], "")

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
# - **The vehicle is assumed.** With other springs and dampers the depths are wrong, and the band does not
#   allow for that.
# - **Long roughness and shallow settlement look alike.** A dip of a few millimetres, or one over 100 m long,
#   may be missed or may be ordinary track.
# - **A slow train feels nothing**, so the track at stations is never judged.
# - **Positions are the ride's own**, and only as right as its odometer.
# - **The method was developed on simulated rides.** No dip that it reports has been confirmed in the field,
#   and it applies no limit values.

# %%
page.save(out, [ride_file])
