"""Label windows by eye, as Paper A's experts did."""

from collections.abc import Sequence
from pathlib import Path

import ipywidgets
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import signal

import trackbed as tb
from support import waveforms
from support.widgets import draw_into, show_widget
from trackbed.channel import prepare
from trackbed.io.output import staged, write_csv
from trackbed.validation import require_known

APART_M = 400.0  # between two candidates, so that one wave is not offered twice
CHOICES = {"Deformation": 1, "Ordinary": 0}
BUTTONS = [*CHOICES, "Skip", "Back"]
DECIMALS = 3  # of a position in metres, so that it is the same number after a trip through the file


def candidates_m(level: tb.Level, count: int = 200, seed: int = 0) -> np.ndarray:
    """Places worth a look, in random order: half are the highest waves, and half are drawn from the rest."""
    channel, rng = prepare(level, despike=False), np.random.default_rng(seed)
    height_mm = np.where(channel.judged, abs(channel.low_passed.level_mm), 0)
    peaks = signal.find_peaks(height_mm, distance=APART_M / channel.level.spacing_m)[0]
    by_height = peaks[np.argsort(-height_mm[peaks])]
    chosen = np.r_[by_height[: count // 2], rng.permutation(by_height[count // 2 :])[: count // 2]]
    return channel.level.position_m[rng.permutation(chosen)]


class Labeller:
    """Shows one window at a time. Each label is saved to `file` at once, and a later visit goes on from there."""

    def __init__(self, level: tb.Level, positions_m: Sequence[float], file: str | Path) -> None:
        if not len(positions_m):
            raise tb.InputError(
                "There is no position to label. `candidates_m` needs a kilometre of level or more."
            )
        self.level, self.file = level, Path(file)
        self.positions_m = [round(float(each), DECIMALS) for each in positions_m]
        self.given = self.saved()
        waiting = (at for at, each in enumerate(self.positions_m) if each not in self.given)
        self.at = next(waiting, 0)

    def saved(self) -> dict[float, int]:
        """The labels in the file, by position."""
        if not self.file.exists() or not self.file.stat().st_size:
            return {}
        saved = pd.read_csv(self.file)
        if list(saved) != ["position_m", "label"]:
            raise tb.InputError(f"{self.file} is not a file of labels, and would be lost. Name another.")
        return dict(zip(saved["position_m"].round(DECIMALS), saved["label"], strict=True))

    @property
    def labels(self) -> pd.DataFrame:
        """`position_m` and `label`, as `cut_windows` takes them."""
        return pd.DataFrame(sorted(self.given.items()), columns=["position_m", "label"])

    def choose(self, choice: str) -> None:
        """Give this window one of `CHOICES` and go on, or "Skip" it, or go "Back"."""
        require_known("The labeller", [choice], BUTTONS, "button")
        if choice in CHOICES:  # the file is read again, since another notebook may have added to it
            self.given = self.saved() | {self.positions_m[self.at]: CHOICES[choice]}
            with staged(self.file.absolute().parent) as scratch:
                write_csv(self.labels, scratch / self.file.name)
        self.at = (self.at + (-1 if choice == "Back" else 1)) % len(self.positions_m)

    def draw(self) -> Figure:
        """The window that waits for its label, always on one scale."""
        position_m = self.positions_m[self.at]
        so_far = {label: name for name, label in CHOICES.items()}.get(
            self.given.get(position_m, -1), "no label yet"
        )
        title = (
            f"Window {self.at + 1} of {len(self.positions_m)}: {so_far}. Labelled so far: {len(self.given)}"
        )
        place = pd.DataFrame({"position_m": [position_m], "type": "", "title": title})
        figure = waveforms.close_ups(self.level, place, columns=1)
        figure.axes[0].set_ylim(-8, 8)
        return figure

    def show(self) -> None:
        """Display the window over its buttons."""
        picture = ipywidgets.Image(format="png", layout={"max_width": "100%"})

        def pressed(button: ipywidgets.Button | None) -> None:
            if button is not None:
                self.choose(button.description)
            self.draw()
            draw_into(picture)

        buttons = [ipywidgets.Button(description=name) for name in BUTTONS]
        for button in buttons:
            button.on_click(pressed)
        pressed(None)
        show_widget(ipywidgets.VBox([picture, ipywidgets.HBox(buttons)]), "buttons to label with")
