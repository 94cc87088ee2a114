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
# # 06. A train on a track
#
# **What does a passenger train feel when the ground under it has sunk?**
#
# This chapter builds the model of Paper B, section 2.1 and Figure 1, from Newton's law upwards. Everything in
# it is simulated. The paper refers to Jiang and others (2020) for its parameters and lists none, so ours are
# assumed: typical values for a metro B car, a common type on Chinese underground railways, on slab track.
# What the text says of the results holds at the default parameters.

# %% tags=["parameters"]
speed_m_s = 20.0  # the paper runs at 20, 25 and 32 m/s
length_m = 40.0  # of the dip
depth_mm = 40.0  # of the dip
vehicle = {}  # changes to the car, such as {"passengers": 0}
track = {}  # changes to the track, such as {"fastener_stiffness_N_m": 4e7}

# %% jupyter={"source_hidden": true} tags=["hide-input"]
# Imports, and the link to the book
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.linalg import block_diag

import trackbed as tb
from support import parameter_tables, train_figures, train_schematics
from support.chapter import Chapter
from support.exercises import solution
from support.widgets import explore, slider

chapter = Chapter("B")

# %%
car, slab_track = tb.Vehicle(**vehicle), tb.Track(**track)
dip = tb.Dip(centre_m=180, length_m=length_m, depth_mm=depth_mm)
run = tb.simulate(speed_m_s, [dip], vehicle=car, track=slab_track)
chapter.animation(
    train_figures.crossing(run), "crossing", "A train crosses a dip, with heights much enlarged"
)
print(run)

# %% [markdown]
# Part I read the track's shape from an inspection train, which passes once or twice a month. Part II asks
# whether an accelerometer on the floor of any train would do. Watch the trace: the car drops into the dip, is
# pressed upwards at the bottom, and goes light again as it leaves. To learn to read such traces we need
# thousands of them with known answers, and so we need a simulator. We shall write one, in four steps: the
# surface that the wheels run on, the car, the track, and the loop that moves them.

# %%
figure = train_schematics.method(car, dip)
chapter.figure(figure, 1, "The train-track model, a cosine dip, and the steps from runs to settlement")

# %% [markdown]
# Everything in panel (a) moves only up and down, and both rails are taken as one. Panel (c) looks ahead to
# [chapter 08](08_gru.ipynb).
#
# ## What the wheels run over
#
# The running surface is the roughness minus the settlement, $r = r_1 - h$. The settlement is the cosine of
# panel (b), the paper's Equation 2. It starts at $x_0$, and is $\lambda_0$ long and $h_0$ deep. It is zero
# outside that length, and within it
#
# $$h(x) = \frac{h_0}{2}\left(1 - \cos\frac{2\pi (x - x_0)}{\lambda_0}\right).$$
#
# The *roughness* is the small unevenness that all track has. It is random, so we describe it by its
# *spectrum*: how much of its variance belongs to each wavenumber $\Omega = 2\pi/\lambda$. The paper's
# Equation 1 is the spectrum of American class 6 track, with $k = 0.25$, $A_v = 0.0339$ cm² rad/m and
# $\Omega_c = 0.8245$ rad/m:
#
# $$S(\Omega) = \frac{k A_v \Omega_c^2}{\Omega^2(\Omega^2 + \Omega_c^2)}.$$
#
# It grows without limit for long waves, so it must be cut off. The paper does not say where; we keep 1-50 m.
# To draw a profile, cut the spectrum into narrow strips of width $\Delta\Omega$. The strip at $\Omega_i$ must
# supply the variance $S(\Omega_i)\,\Delta\Omega$. A cosine and a sine with standard normal heights $A_i$ and
# $B_i$ together have the variance 1, so
#
# $$r_1(x) = \sum_i \sqrt{S(\Omega_i)\,\Delta\Omega}\;\big(A_i \cos\Omega_i x - B_i \sin\Omega_i x\big).$$

# %%
omega = 2 * np.pi * np.arange(1, 3201) / 800  # waves of 800 m, 800/2 m, 800/3 m and so on
spectrum_cm2 = 0.25 * 0.0339 * 0.8245**2 / (omega**2 * (omega**2 + 0.8245**2))
in_band = (omega > 2 * np.pi / 50.01) & (omega < 2 * np.pi / 0.9999)
height_mm = 10 * np.sqrt(spectrum_cm2 * omega[0]) * in_band

a, b = np.random.default_rng(0).standard_normal((len(omega), 2)).T
x = np.arange(0, 400, 0.5)[:, None]
by_hand_mm = np.sum(height_mm * (a * np.cos(omega * x) - b * np.sin(omega * x)), axis=1)

# The library does the same sum by a fast Fourier transform. At this length it uses the same waves.
library = tb.fra6_roughness(length_m=399.875, waveband_m=(1, 50), seed=0)
print(f"Rms roughness: {by_hand_mm.std():.1f} mm")
print(f"Largest difference from the library: {abs(by_hand_mm - library.level_mm[::4]).max():.4f} mm")

# %%
long = tb.fra6_roughness(length_m=20_000, waveband_m=(1, 50), seed=0)
chapter.figure(train_figures.roughness(long), "roughness", "Simulated class 6 roughness against its spectrum")

# %% [markdown]
# ## The car
#
# A body rests on two *bogies*, the frames that each hold two *wheelsets*: an axle with its wheels. Stiff
# *primary* springs join each wheelset to its bogie, and soft *secondary* springs join each bogie to the body.
# Every spring has a damper beside it. Body and bogies can bounce ($z$) and pitch ($\theta$), and wheelsets
# can bounce. That makes ten numbers, or *freedoms*, which say where the car is.

# %%
chapter.table(parameter_tables.of_car(car), "car_parameters", "The assumed parameters of the car")
chapter.figure(train_schematics.free_bodies(), "free_bodies", "The forces on each part of the car")

# %% [markdown]
# Cut the car apart, and draw the forces at each cut. A point of the body that lies $l$ ahead of its centre
# rises by $z_c + l\theta_c$. So the two secondary springs are stretched by
#
# $$e_1 = z_c + l\theta_c - z_{b1}, \qquad e_2 = z_c - l\theta_c - z_{b2},$$
#
# and each pulls with $f_i = k_s e_i + c_s \dot e_i$. The front bogie's primary springs are stretched by
# $z_{b1} + b\theta_{b1} - z_1$ and $z_{b1} - b\theta_{b1} - z_2$, and pull with $p_1$ and $p_2$. Now Newton's
# law can be read from the drawing, for the body, the front bogie and the leading wheelset:
#
# $$m_c \ddot z_c = -f_1 - f_2, \qquad J_c \ddot\theta_c = -l\,(f_1 - f_2),$$
#
# $$m_b \ddot z_{b1} = f_1 - p_1 - p_2, \qquad J_b \ddot\theta_{b1} = -b\,(p_1 - p_2),$$
#
# $$m_w \ddot z_1 = p_1 + P_1 - P_0 .$$
#
# Here $P_1$ is the rail's push on the wheelset, and $P_0$ is what that push would be at rest. There is a
# pattern in these equations that saves us from writing all ten. Put the freedoms in a column $u$. A spring's
# stretch is a row of numbers times that column, $e = R\,u$; for $e_1$ the row holds $1$, $l$ and $-1$. The
# same three numbers, with their signs turned, say how $f_1$ enters the equations for $z_c$, $\theta_c$ and
# $z_{b1}$. So each spring adds $k\,R^\top R$ to a *stiffness matrix* $K$, and its damper adds $c\,R^\top R$
# to $C$:
#
# $$M\ddot u + C\dot u + Ku = P - P_0 .$$

# %%
to_bogie, to_wheel = car.bogie_centres_m / 2, car.wheelbase_m / 2  # l and b
stretch = np.array([
    # zc  θc         zb1 θb1        zb2 θb2        z1  z2  z3  z4
    [1,   to_bogie,  -1, 0,         0,  0,         0,  0,  0,  0],   # the secondary springs
    [1,   -to_bogie, 0,  0,         -1, 0,         0,  0,  0,  0],
    [0,   0,         1,  to_wheel,  0,  0,         -1, 0,  0,  0],   # the primary springs
    [0,   0,         1,  -to_wheel, 0,  0,         0,  -1, 0,  0],
    [0,   0,         0,  0,         1,  to_wheel,  0,  0,  -1, 0],
    [0,   0,         0,  0,         1,  -to_wheel, 0,  0,  0,  -1],
])  # fmt: skip
springs = np.diag([car.secondary_stiffness_N_m] * 2 + [car.primary_stiffness_N_m] * 4)
dampers = np.diag([car.secondary_damping_N_s_m] * 2 + [car.primary_damping_N_s_m] * 4)
bogie = [car.bogie_kg, car.bogie_pitch_kg_m2]
M_car = np.diag([car.body_kg, car.body_pitch_kg_m2, *bogie, *bogie, *[car.wheelset_kg] * 4])
C_car, K_car = stretch.T @ dampers @ stretch, stretch.T @ springs @ stretch

difference = abs(np.array([M_car, C_car, K_car]) - car.matrices()).max()
print(f"Largest difference from the library's M, C and K: {difference:.3f}")
print(f"The body bounces at {car.natural_frequencies_hz()[0]:.2f} Hz.")

# %% [markdown]
# ## The track
#
# The rails are one beam, of deflection $w(x)$. They rest on fasteners, and those on a concrete slab: a second
# beam, of deflection $s(x)$, which lies on a bed of springs. Fastener $n$ is a spring and a damper, and pulls
# with $F_n = k_f (w - s) + c_f (\dot w - \dot s)$. $EI$ is a beam's bending stiffness and $m$ its mass for
# each metre. With wheelsets at $x_j$, and $\delta$ for a force at one point, the two beams obey
#
# $$EI_r \frac{\partial^4 w}{\partial x^4} + m_r \ddot w
# = -\sum_j P_j\,\delta(x - x_j) - \sum_n F_n\,\delta(x - x_n),$$
#
# $$EI_s \frac{\partial^4 s}{\partial x^4} + m_s \ddot s + c_g \dot s + k_g s = \sum_n F_n\,\delta(x - x_n).$$

# %%
chapter.table(
    parameter_tables.of_track(slab_track, car), "track_parameters", "The assumed parameters of the track"
)

# %% [markdown]
# A beam has infinitely many freedoms, and a computer needs a list. Take a length $L$ of it, pinned at both
# ends, and write its deflection as a sum of sine waves, or *modes*:
#
# $$w(x) = \sum_i q_i\,\phi_i(x), \qquad \phi_i(x) = \sqrt{2/L}\,\sin\kappa_i x, \qquad \kappa_i = i\pi/L .$$
#
# The fourth derivative of a sine is $\kappa_i^4$ times itself. So each height $q_i$ behaves as a mass $m_r$
# on a spring $EI_r\kappa_i^4$, and a force at $x$ drives it in proportion to $\phi_i(x)$. A fastener's
# stretch, $w - s$, is again a row of numbers times the freedoms, so the rule that built the car builds the
# track. We take 100 m, with waves as short as one fastener bay in the rail. The slab is stiffer, and needs
# fewer.


# %%
def modes(position_m: np.ndarray, count: int) -> np.ndarray:
    """A row for each position, and a column for each mode."""
    return np.sqrt(2 / 100) * np.sin(np.outer(position_m, np.arange(1, count + 1) * np.pi / 100))


rail, slab = 320, 80  # the numbers of modes
kappa = np.arange(1, rail + 1) * np.pi / 100
fasteners_m = np.arange(0, 100, slab_track.fastener_spacing_m)
pads = np.hstack([modes(fasteners_m, rail), -modes(fasteners_m, slab)])  # the stretch of each fastener

rail_springs = slab_track.rail_bending_N_m2 * kappa**4
slab_springs = slab_track.slab_bending_N_m2 * kappa[:slab] ** 4 + slab_track.foundation_stiffness_N_m2
M_track = np.diag([slab_track.rail_kg_m] * rail + [slab_track.slab_kg_m] * slab)
C_track = np.diag([0] * rail + [slab_track.foundation_damping_N_s_m2] * slab)
C_track = C_track + slab_track.fastener_damping_N_s_m * pads.T @ pads
K_track = np.diag([*rail_springs, *slab_springs]) + slab_track.fastener_stiffness_N_m * pads.T @ pads

M, C, K = block_diag(M_car, M_track), block_diag(C_car, C_track), block_diag(K_car, K_track)
print(f"Car and track have {len(M)} freedoms.")

# %% [markdown]
# ## The contact
#
# So far the car and the track know nothing of each other. They meet where steel presses on steel. The patch
# of contact grows as it is squeezed, so the force rises faster than the squeeze does (Hertz's law); and it
# cannot pull. With the squeeze $d_j$ and the contact's constant $G$, a wheelset's two wheels give
#
# $$P_j = 2\left(\frac{\max\{0,\, d_j\}}{G}\right)^{3/2}, \qquad d_j = w(x_j) + r(x_j) - z_j .$$
#
# This is the only place where the profile $r$ comes in, and the only part that is not linear. The squeeze is
# once more a row times the freedoms, $d = B u + r$, but now the rows change as the wheels move.

# %%
hertz = 2 / car.hertz_constant**1.5


def squeeze_rows(wheels_m: np.ndarray) -> np.ndarray:
    """B: for each wheelset, the rail's deflection under it, less its own height."""
    return np.hstack([np.zeros((4, 6)), -np.eye(4), modes(wheels_m, rail), np.zeros((4, slab))])


def wheel_loads(free_m: np.ndarray, give: np.ndarray, load_N: np.ndarray) -> np.ndarray:
    """Solve P = hertz (free - give P)^1.5 by Newton's method, starting from the last loads."""
    for _ in range(4):
        squeeze_m = np.maximum(free_m - give @ load_N, 0)
        slope = np.eye(4) + 1.5 * hertz * np.sqrt(squeeze_m)[:, None] * give
        load_N = load_N - np.linalg.solve(slope, load_N - hertz * squeeze_m**1.5)
    return load_N


# %% [markdown]
# ## Stepping in time
#
# *Newmark's method* moves the whole system on by a short time $\Delta t$. It assumes that over the step the
# acceleration is a mix of the old value $a$ and the new one $a'$:
#
# $$v' = v + \Delta t\,\big[(1 - \gamma)\,a + \gamma\,a'\big],$$
#
# $$u' = u + \Delta t\,v + \Delta t^2\,\big[(\tfrac12 - \beta)\,a + \beta\,a'\big].$$
#
# First *predict* $u^*$ and $v^*$ from the parts that are already known. Putting the two lines into the
# equation of motion then leaves one linear system for $a'$, with a matrix that never changes:
#
# $$(M + \gamma\,\Delta t\,C + \beta\,\Delta t^2 K)\,a' = \text{forces} - C v^* - K u^* .$$
#
# The wheel loads are among those forces, and depend on the answer. So we find where everything would go
# without them, and how much it *gives* under a unit load on each wheel. That leaves four small equations,
# which `wheel_loads` solves. With $\gamma = \tfrac12$ and $\beta = \tfrac14$ the method neither adds nor
# removes energy. We take $\gamma$ a little higher, to quieten the rail's fastest modes, which our step is too
# long to follow.

# %%
step_s, gamma, beta = 0.001, 0.55, 0.276
inverse = np.linalg.inv(M + gamma * step_s * C + beta * step_s**2 * K)
short_dip = tb.Dip(centre_m=55, length_m=30, depth_mm=20)
wheels_m = 25 + car.wheelsets_m - car.wheelsets_m[0]  # the leading wheelset starts at 25 m

load_N, weight_N = np.full(4, car.axle_load_N), np.zeros(len(M))
weight_N[6:10] = -car.axle_load_N
u, v, a = np.zeros((3, len(M)))  # start at rest, with the track pressed down and the car on top of it
u[10:] = np.linalg.solve(K_track, -squeeze_rows(wheels_m)[:, 10:].T @ load_N)
u[[0, 2, 4, 6, 7, 8, 9]] = np.mean(squeeze_rows(wheels_m) @ u) - (car.axle_load_N / hertz) ** (2 / 3)

# %%
history = []
while wheels_m[0] < 90:
    wheels_m = wheels_m + speed_m_s * step_s
    u, v = u + step_s * v + (0.5 - beta) * step_s**2 * a, v + (1 - gamma) * step_s * a  # predict
    a = inverse @ (weight_N - C @ v - K @ u)  # if nothing touched
    B = squeeze_rows(wheels_m)
    per_load = inverse @ B.T
    free_m = B @ (u + beta * step_s**2 * a) - short_dip.settlement_mm(wheels_m) / 1000
    load_N = wheel_loads(free_m, beta * step_s**2 * B @ per_load, load_N)
    a = a - per_load @ load_N
    u, v = u + beta * step_s**2 * a, v + gamma * step_s * a  # correct
    history.append([a[0], 1000 * B[0, 10:] @ u[10:]])
acceleration, deflection_mm = np.transpose(history)

# %% [markdown]
# That is a complete train-track simulator. Here it is beside the library's, on the same dip.

# %%
one_car, hundred_m = replace(car, cars=1), replace(slab_track, length_m=100)
table = tb.simulate(speed_m_s, [short_dip], vehicle=one_car, track=hundred_m, start_m=25).table
table = table[1 : len(acceleration) + 1]
panels = {
    "Acceleration (m/s²)": (acceleration, table["acceleration_m_s2"]),
    "Rail deflection (mm)": (deflection_mm, table["rail_displacement_mm"]),
}
chapter.figure(
    train_figures.compare(table["time_s"], panels), "own_simulator", "Our own loop beside the library"
)
for name, (ours, library) in panels.items():
    print(
        f"{name}: they differ by {np.sqrt(np.mean((ours - library) ** 2)) / abs(library).max():.2%} of the peak, rms"
    )

# %% [markdown]
# The fine ripple in the deflection is the wheel passing from one fastener to the next. From here on we use
# `tb.simulate`, because our loop has a flaw: its work grows with the square of the track's length, although
# only the track near the train moves. The library bends about 60 m of track into a ring and lets the train go
# round, while the profile $r$ unrolls beneath. The equations are the same, and each step costs the same
# however long the run.
#
# ## Checks against closed forms
#
# Two programs by the same authors can share a mistake. A simulator earns more trust by giving known answers
# in simple cases. Here are three.
#
# 1. On a rigid slab, the rail is a beam on an elastic foundation of modulus $k_r = k_f/l_f$. A load $P$ sinks
#    it by $\frac{P\mu}{2k_r} e^{-\mu x}(\cos\mu x + \sin\mu x)$ at the distance $x$, where
#    $\mu^4 = k_r / 4EI_r$. A wheelset feels its own load and its neighbour's.
# 2. In bounce, half a car is one mass on another, whose frequencies solve a quadratic (exercise 1).
# 3. On rigid track with a sine profile, the car settles to the amplitude that its transfer function gives.
#    [Chapter 07](07_sensitivity.ipynb) derives that function.

# %%
rigid_slab = replace(slab_track, length_m=60, foundation_stiffness_N_m2=1e13, slab_bending_N_m2=1e6)
k_r = slab_track.fastener_stiffness_N_m / slab_track.fastener_spacing_m
mu = (k_r / (4 * slab_track.rail_bending_N_m2)) ** 0.25
mu_x = mu * np.array([0, car.wheelbase_m])
sink_mm = 1000 * car.axle_load_N * mu / (2 * k_r) * np.sum(np.exp(-mu_x) * (np.cos(mu_x) + np.sin(mu_x)))
crawl = tb.simulate(2, vehicle=car, track=rigid_slab).table
checks = {"Rail deflection (mm)": (sink_mm, -crawl["rail_displacement_mm"].mean())}

m2, m1, k2, k1 = car.body_kg / 2, car.bogie_kg, car.secondary_stiffness_N_m, 2 * car.primary_stiffness_N_m
bounce_hz = np.sqrt(np.roots([m1 * m2, -(m2 * (k1 + k2) + m1 * k2), k1 * k2]).min()) / (2 * np.pi)
checks["Body bounce (Hz)"] = bounce_hz, min(car.natural_frequencies_hz(), key=lambda f: abs(f - bounce_hz))

# %%
rigid = replace(rigid_slab, length_m=320, rail_inertia_m4=0.1, fastener_stiffness_N_m=1e12)
x = np.arange(-400, 321, 0.1)
for wavelength_m in (10, 19, 60):
    sine = tb.Level(x, np.sin(2 * np.pi * x / wavelength_m))
    steady = tb.simulate(20, roughness=sine, vehicle=car, track=rigid).table["acceleration_m_s2"].iloc[-4000:]
    label = f"Acceleration on a 1 mm wave of {wavelength_m} m (mm/s²)"
    checks[label] = abs(car.response(1 / wavelength_m, 20)), 1000 * steady.max()
checked = pd.DataFrame(checks, ["closed form", "simulator"]).T.rename_axis("quantity").round(2)
chapter.table(checked, "closed_forms", "The train-track simulator against closed forms")

# %% [markdown]
# The answer must also not depend on the time step. We compare three steps with one of 1/16 ms, on rough track
# at the paper's highest speed. The library's default step is 0.5 ms.

# %%
rough = tb.paper_b_roughness()
*coarse, fine = (tb.simulate(32, [dip], rough, car, slab_track, steps_per_ms=n).table for n in (1, 2, 4, 16))
for step_ms, table in zip((1, 0.5, 0.25), coarse, strict=True):
    error = 100 * (table - fine).std() / fine.std()
    in_acceleration, in_force = error[["acceleration_m_s2", "wheel_rail_force_kN"]]
    print(
        f"Step {step_ms:4} ms: rms error {in_acceleration:.3f} % in acceleration, {in_force:.1f} % in force"
    )

# %% [markdown]
# ## The paper beside ours
#
# The paper names a run by its speed, and by the length and depth of its dip: *20-40-40* is 20 m/s over a dip
# 40 m long and 40 mm deep. It reports that run's peak acceleration twice, as 0.2198 and 0.2246 m/s². For each
# run it draws 0-240 passengers and a 2 % scatter of springs and dampers, which `seed` does here. Does it also
# draw new roughness? It does not say, but those two numbers do.

# %%
case = tb.Case(20, 40, 40).arguments()
print(f"Smooth track: peak {tb.simulate(**case).table['acceleration_m_s2'].max():.3f} m/s²")
groups = {
    "One roughness, ten loads": [{"roughness": rough, "seed": seed} for seed in range(10)],
    "Ten roughnesses, full car": [{"roughness": tb.paper_b_roughness(seed)} for seed in range(10)],
}
for label, group in groups.items():
    peaks = tb.simulate_many(group, lambda run: run.table["acceleration_m_s2"].max(), **case)
    print(f"{label}: peak from {min(peaks):.3f} to {max(peaks):.3f} m/s²")

# %% [markdown]
# The dip alone does not reach the paper's figure: roughness adds to it, by an amount that is a matter of
# luck. Two runs on different roughness would seldom agree as closely as the paper's two do. That suggests one
# profile for all its runs, and we do the same, with the first that we drew. Ours happens to be rough near the
# dip, so chapter 07 compares the peaks over many profiles. The single profile will matter a great deal in
# chapter 08.
#
# ## Where it fails
#
# The model has no roll, no sway and no bending of the body, so a real floor shakes more above a few hertz.
# The track is the same at every fastener. Above all, it is *assumed* to follow the ground. A stiff slab
# bridges a short, deep hollow, and the paper therefore keeps to 1 mm of depth for each metre of length. Past
# that limit the simulator still answers, and says that you should not believe it.

# %%
print(tb.simulate(32, [tb.Dip(centre_m=180, length_m=2, depth_mm=10)]))

# %% [markdown]
# ## Try it
#
# The secondary suspension is what keeps passengers comfortable. Take away its damping and the car rings long
# after the dip; stiffen it and the roughness comes through. The acceleration is drawn at the position of the
# car's centre, and the force at that of the leading wheelset.


# %%
def ride(passengers: int = 240, spring_kN_m: int = 900, damper_kN_s_m: int = 60) -> Figure:
    changed = replace(
        car,
        passengers=passengers,
        secondary_stiffness_N_m=1000 * spring_kN_m,
        secondary_damping_N_s_m=1000 * damper_kN_s_m,
    )
    return train_figures.response(tb.simulate(speed_m_s, [dip], rough, changed, slab_track, steps_per_ms=1))


chapter.figure(ride(), "ride_on_rough_track", "Acceleration and wheel force over a dip in rough track")

# %%
explore(
    ride,
    passengers=slider(240, 0, 240, 20),
    spring_kN_m=slider(900, 300, 3000, 100),
    damper_kN_s_m=slider(60, 0, 200, 10),
)

# %% [markdown]
# ## Exercises
#
# **1.** Hold the wheels still, and let the car bounce without pitching. Derive the quadratic for its
# frequencies that the second check used. Then estimate the lower one more simply, by ignoring the bogie's
# mass.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# With no pitch, each bogie carries half the body. Call that half $m_2$, on the spring $k_2 = k_s$. The bogie
# is $m_1$, on two primary springs, $k_1 = 2k_p$. Without damping,
#
# $$m_2\ddot z_c = -k_2 (z_c - z_b), \qquad m_1\ddot z_b = k_2 (z_c - z_b) - k_1 z_b .$$
#
# Try $z \propto \cos\omega t$, which turns $\ddot z$ into $-\omega^2 z$. The two equations then allow a
# motion only if $(k_2 - m_2\omega^2)(k_1 + k_2 - m_1\omega^2) = k_2^2$, that is
#
# $$m_1 m_2\,\omega^4 - \big(m_2 (k_1 + k_2) + m_1 k_2\big)\,\omega^2 + k_1 k_2 = 0 .$$
#
# With $m_1 = 0$ it gives $\omega^2 = k/m_2$, where $k = k_1 k_2/(k_1 + k_2)$: two springs in series. The
# bogie hardly moves in this mode, so its mass hardly matters.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    in_series = k1 * k2 / (k1 + k2)
    print(
        f"The quadratic: {bounce_hz:.3f} Hz. Springs in series: {np.sqrt(in_series / m2) / (2 * np.pi):.3f} Hz."
    )

# %% [markdown]
# **2.** Linearise the contact: derive its stiffness under the static load. Is it stiffer or softer than a
# primary spring, and what does that say about how closely a wheel follows the rail?

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# The load is $P = c\,d^{3/2}$, so its slope is $\mathrm{d}P/\mathrm{d}d = \tfrac32 P/d$. At rest $P = P_0$
# and $d = (P_0/c)^{2/3}$, which is well under a tenth of a millimetre. The contact comes out hundreds of
# times stiffer than the spring above it. At the frequencies that move the car body, the wheel simply follows
# the rail.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    squeeze_m = (car.axle_load_N / hertz) ** (2 / 3)
    stiffness_N_m = 1.5 * car.axle_load_N / squeeze_m
    print(f"The squeeze is {1000 * squeeze_m:.3f} mm, and the stiffness {stiffness_N_m / 1e6:,.0f} MN/m:")
    print(f"{stiffness_N_m / car.primary_stiffness_N_m:.0f} times that of a primary spring.")

# %% [markdown]
# **3.** Resilient fasteners are a quarter as stiff. Predict what they do to the rail's deflection and to the
# ride, and then run it.

# %% [markdown]
# <details><summary>Worked solution</summary>
#
# By the first closed form the deflection goes as $\mu/k_r$, which is $k_r^{-3/4}$. With a quarter of the
# stiffness, one wheelset alone would sink 2.8 times as far into the slab. Its neighbour's load also spreads
# further, which makes it about 3.2. The slab's own sinking does not change. The ride hardly changes at all.
# Even these fasteners are far stiffer than the car's suspension, and of springs in series it is the softest
# that counts.
#
# </details>

# %% jupyter={"source_hidden": true} tags=["solution", "remove-input"]
with solution():
    for stiffness in (8e7, 2e7):
        table = tb.simulate(20, [dip], rough, track=tb.Track(fastener_stiffness_N_m=stiffness)).table
        sink, peak = -table["rail_displacement_mm"].mean(), table["acceleration_m_s2"].max()
        print(f"{stiffness / 1e6:.0f} MN/m: the rail sinks {sink:.2f} mm; the car's peak is {peak:.3f} m/s²")
