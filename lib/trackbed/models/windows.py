"""Paper A's data set (sections 3.2 and 4.1): windows of low-passed level, each with a label."""

import re
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from trackbed import filters
from trackbed.channel import CHANNEL_M, MARGIN_M, Channel, Waveband, prepare
from trackbed.errors import InputError
from trackbed.filters import SPACING_M
from trackbed.records import Floats, Level
from trackbed.validation import require, require_kind

FEW_WINDOWS = 30  # with fewer in a test, one mistake is worth over three points
SHORTEST_WINDOW_M = 4.0  # Table 1's network halves its input four times


@dataclass(frozen=True)
class ScanSettings:
    """How Paper A's method filters a level, cuts it up, and reads the network. The defaults are the paper's.

    Give them to `cut_windows`. `train_cnn` then writes them into the model's name, which Keras saves with
    it, and `identify` reads them from there.

    Parameters
    ----------
    window_m : float, default 120
        The length of a window, from 4 m to 300 m.
    pass_m : float, default 60
        The filter's cut-off: longer waves pass. At most 120 m.
    stop_m : float, default 40
        Shorter waves are stopped.
    ripple_db : float, default 1
        The most that one pass of the filter takes from a wave in the pass band.
    attenuation_db : float, default 30
        The least that it takes from a wave in the stop band.
    cut_off : float, default 0.5
        An output above this is a deformation.

    Examples
    --------
    >>> import trackbed as tb
    >>> tb.ScanSettings(window_m=200, pass_m=80, stop_m=50).samples
    800
    """

    window_m: float = 120.0
    pass_m: float = 60.0
    stop_m: float = 40.0
    ripple_db: float = 1.0
    attenuation_db: float = 30.0
    cut_off: float = 0.5

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            require(f"ScanSettings.{name}", value, above=0)
        if not SHORTEST_WINDOW_M <= self.window_m <= 2 * MARGIN_M or self.pass_m > CHANNEL_M:
            raise InputError(
                f"A window is {SHORTEST_WINDOW_M:g} to {2 * MARGIN_M:g} m long, and the pass band must start "
                f"at {CHANNEL_M:g} m or less, since the channel holds no longer wave."
            )
        _ = self.sections  # refuses a filter that cannot be made

    @property
    def samples(self) -> int:
        """The samples in a window."""
        return round(self.window_m / SPACING_M)

    @property
    def sections(self) -> Floats:
        """The Chebyshev filter, as second-order sections."""
        return filters.chebyshev(self.pass_m, self.stop_m, self.ripple_db, self.attenuation_db)


PAPER_SETTINGS = ScanSettings()


def label_model(model: Any, settings: ScanSettings) -> None:
    """Write the settings that are not the paper's into a Keras model's name."""
    changed = {
        name: value for name, value in asdict(settings).items() if value != getattr(PAPER_SETTINGS, name)
    }
    model.name = model.name.split("--")[0] + "".join(f"--{name}-{value:f}" for name, value in changed.items())


def settings_of(model: Any) -> ScanSettings:
    """The settings in the name of a model, or of one that it wraps."""
    names = " ".join(getattr(each, "name", "") for each in (*getattr(model, "layers", []), model))
    found = re.findall(rf"--({'|'.join(asdict(PAPER_SETTINGS))})-([\d.]+)", names)
    return ScanSettings(**{name: float(value) for name, value in found})


@dataclass(frozen=True, eq=False)
class Windows:
    """Labelled windows of low-passed level, as `cut_windows` makes them.

    Attributes
    ----------
    level_mm : ndarray
        Of shape (windows, samples, 1), as Keras takes it.
    labels : DataFrame
        A row for each window, with its `position_m` and `label`.
    span_m : tuple of float
        The start and end of the record that they were cut from.
    settings : ScanSettings
        How they were filtered and cut.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> labels = pd.DataFrame({"position_m": [500, 1500], "label": [0, 1]})
    >>> tb.cut_windows(tb.simulate_line(3).level, labels).label
    array([0, 1])
    """

    level_mm: NDArray[np.float32]
    labels: pd.DataFrame
    span_m: tuple[float, float]
    settings: ScanSettings = PAPER_SETTINGS

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def label(self) -> NDArray[np.int_]:
        """1 for a deformation or a curve, 0 for ordinary track."""
        return self.labels["label"].to_numpy(int)

    def split(self, share: float = 0.9) -> tuple[Windows, Windows]:
        """Cut the line in two, so that no sample is on both sides. A window across the cut is dropped.

        A warning says when the second part has too few windows for a score to mean much.

        Parameters
        ----------
        share : float, default 0.9
            The share of the line's length that the first part gets.

        Returns
        -------
        tuple of Windows
            The first part, to train on, and the rest, to test on.

        Examples
        --------
        >>> import numpy as np
        >>> import pandas as pd
        >>> import trackbed as tb
        >>> labels = pd.DataFrame({"position_m": np.arange(300, 19_800, 200), "label": 0})
        >>> [len(part) for part in tb.cut_windows(tb.simulate_line(20).level, labels).split(0.5)]
        [49, 49]
        """
        first, rest = split_windows(self, share)
        if len(rest) < FEW_WINDOWS:
            worth = (
                f"one mistake moves a score by {100 / len(rest):.0f} points"
                if len(rest)
                else "nothing is tested"
            )
            message = (
                f"Test windows left by this split: {len(rest)}, so {worth}. Label more, or lower the share."
            )
            warnings.warn(message, stacklevel=2)
        return first, rest


def split_windows(windows: Windows, share: float) -> tuple[Windows, Windows]:
    """`Windows.split`, without its warning."""
    if not 0 < share < 1:
        raise InputError(f"The share is between 0 and 1, not {share}.")
    start_m, end_m = windows.span_m
    cut_m, half_m = start_m + share * (end_m - start_m), windows.settings.window_m / 2
    past_m = windows.labels["position_m"].to_numpy() - cut_m

    def only(keep: NDArray[np.bool_], span_m: tuple[float, float]) -> Windows:
        labels = windows.labels[keep].reset_index(drop=True)
        return replace(windows, level_mm=windows.level_mm[keep], labels=labels, span_m=span_m)

    return only(past_m <= -half_m, (start_m, cut_m)), only(past_m >= half_m, (cut_m, end_m))


def windows_at(level_mm: Floats, centres: NDArray[np.intp], samples: int) -> NDArray[np.float32]:
    """The windows around these sample numbers, shaped for Keras."""
    return sliding_window_view(level_mm, samples)[centres - samples // 2, :, None].astype(np.float32)


def cut_windows(
    level: Level | Channel,
    labels: pd.DataFrame,
    waveband_m: Waveband = None,
    settings: ScanSettings = PAPER_SETTINGS,
) -> Windows:
    """Filter a level as Paper A does, and cut a window at each labelled position.

    Parameters
    ----------
    level : Level
        An inspection run or a survey, as for `identify`.
    labels : DataFrame
        `position_m`, the centre of each window, and `label`: 1 for a deformation or a curve, 0 for neither.
    waveband_m : float, optional
        The longest wave in the record, as for `identify`. By default its spectrum decides.
    settings : ScanSettings, optional
        Another filter, window length or cut-off than the paper's.

    Returns
    -------
    Windows

    Raises
    ------
    InputError
        If a position lies outside the record, or within 150 m of a gap or an end.

    Examples
    --------
    >>> import pandas as pd
    >>> import trackbed as tb
    >>> labels = pd.DataFrame({"position_m": [500, 1500], "label": [0, 1]})
    >>> tb.cut_windows(tb.simulate_line(3).level, labels).level_mm.shape
    (2, 480, 1)
    """
    require_kind("level", level, Level, Channel)
    require_kind("labels", labels, pd.DataFrame)
    if not {"position_m", "label"} <= set(labels) or not labels["label"].isin([0, 1]).all():
        raise InputError("The labels need a `position_m` column and a `label` column of 0 and 1.")
    channel = level if isinstance(level, Channel) else prepare(level, waveband_m, False, settings.sections)
    position_m = channel.level.position_m
    centres = np.searchsorted(position_m, labels["position_m"].to_numpy(float) - SPACING_M / 2)
    centres = centres.clip(max=len(position_m) - 1)
    if not channel.judged[centres].all():
        bad = labels["position_m"][~channel.judged[centres]]
        raise InputError(
            f"{len(bad)} labelled positions lie outside the record, or within {MARGIN_M:g} m of a gap or an "
            f"end: {', '.join(f'{each:.0f} m' for each in bad[:5])}. Leave them out."
        )
    level_mm = windows_at(channel.low_passed.level_mm, centres, settings.samples)
    return Windows(level_mm, labels.reset_index(drop=True), (position_m[0], position_m[-1]), settings)
