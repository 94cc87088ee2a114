"""Search the differences between runs, in which roughness, curves and old dips cancel; then size each site."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from trackbed.field.evolution.gains import filtered
from trackbed.field.evolution.stack import STACK_CYCLES, STACK_STEP_M, Stack
from trackbed.field.evolution.trends import SAME_DATE_YEARS
from trackbed.field.search.bank import Bank, Family
from trackbed.field.search.noise import flattening, local_variance, roughness_of
from trackbed.field.search.pursuit import Found
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import BEND, WINDOW, Response, bends_of, high_pass
from trackbed.field.search.sections import search_record
from trackbed.field.search.shapes import forms, linearised, profiles_mm, to_fit, trace_of
from trackbed.records import Floats

# Most ground that moves, sinks.
MOVEMENTS = [
    Family("heave", (18, 160), (0.4, 0.05), (6, 9), 0.8, (-0.4, 0.0, 0.4)),
    Family("step", (38, 155), (0.01, 0.01), (8, 12), 0.8),
    Family("s_wave", (38, 155), (0.01, 0.01), (8, 12), 0.8),
]
CLEAR_PER_KM = 0.3  # how many of those stand clear
OTHER_COURSES = 0.1  # as common as steady movement, for each of the others
COLDEST_YEARS = 0.12  # mid-February
SHORTEST_M = 11.0  # the shortest wave that is read
PAST_THE_EDGE = 3.0  # a filter presses noise down with the waves, so this much longer ones are lifted back
FIRST_GAIN = {False: 0.1, True: 0.7}  # the least that is undone in levels and in rides, at first
LEAST_GAIN = 0.01  # a wave that the instrument has pressed further is not lifted back in full
MOST_LIFT = 3.0  # of any wave, in one round of flattening
SPECTRUM_ROUNDS = 3  # many sites swell the first spectrum, which so finds only the clearest
QUIETEST = 0.02  # of the height of ordinary track; no two runs agree better
TELLING = np.exp(-((22 * STACK_CYCLES) ** 2))  # weighs the waves as the usual site does
SHORT = high_pass(18 * STACK_CYCLES)  # the waves that show where the track was disturbed, and hardly a site
SCATTER_SAMPLES = 15  # over which the runs' scatter about their course is averaged
USUAL_SCATTER = 1.5  # a place is noisy where they scatter so much more than elsewhere
# What a run's gain and place are still out by, which makes curves and old dips seem to change.
GAIN_ERROR, PLACE_ERROR_M = 0.01, 0.15


@dataclass(frozen=True, eq=False)
class Sizes:
    """For each of some shapes (a row): its size on the ground in each run, less its mean, and their covariance."""

    size_mm: Floats
    covariance: Floats


class Change:
    """The runs less their mean, and what has been learnt of the noise in that."""

    def __init__(self, stack: Stack, years: Floats) -> None:
        self.stack, self.years, self.count = stack, years, len(stack.position_m)
        mean_mm = np.ma.masked_invalid(stack.values_mm).mean(axis=0).filled(np.nan)
        rows_mm = np.nan_to_num([mean_mm, *(stack.values_mm - mean_mm)])
        self.track_mm, *bends_mm = rows_mm if stack.are_bends else map(bends_of, rows_mm)
        self.bends_mm = np.array(bends_mm)  # the runs' own, less the sites that have been sized
        self.judged = stack.judged & (stack.judged.sum(axis=0) > 1)
        self.usable = self.judged.any(axis=0)

        # Track has a white slope, more or less, and so has what changes in it.
        band = high_pass(PAST_THE_EDGE * stack.longest_m * STACK_CYCLES) * np.exp(
            -((SHORTEST_M * STACK_CYCLES) ** 8)
        )
        self.whitening = 1j * STACK_CYCLES * band / np.hypot(abs(stack.gain), FIRST_GAIN[stack.are_bends])
        self.expected = (
            abs(band * (1 if stack.are_bends else stack.gain / np.hypot(abs(stack.gain), LEAST_GAIN))) ** 2
        )
        self.variance = np.ones(self.count)  # of the place, against the others
        self.run_variance = np.ones(len(years))

    def search(self, limit: float) -> list[tuple[Found, Sizes]]:
        """The shapes that have moved, for each course in time, with their sizes."""
        if not self.usable.any():
            return []
        results, length_km = [], self.usable.sum() * STACK_STEP_M / 1000
        for number, course in enumerate(_courses(self.years)):
            found = Found(to_fit(forms("heave", [], 0, 1, 0), 0), np.empty(0))
            families = [each.times(OTHER_COURSES if number else 1) for each in MOVEMENTS]
            for _ in range(1 if number else SPECTRUM_ROUNDS):
                record = self._along(course, found.shapes, learn=not number)
                bank = Bank(families, record.response)
                log_prior = np.full(
                    self.count, max(found.log_plenty(CLEAR_PER_KM * length_km), 0) if len(found.shapes) else 0
                )
                found = search_record(record, bank, log_prior, found.shapes, min(limit, 0), False)
            results.append((found, self.sizes(found.shapes)))
        return results

    def sizes(self, shapes: np.ndarray) -> Sizes:
        """Fit these shapes together in each run, by weighted least squares, and take them out of the runs."""
        shapes = shapes.copy()
        shapes["size"] = 1
        response = Response(STACK_STEP_M, self.whitening * self.stack.gain)
        templates = self._rows(shapes := linearised(shapes, response, self.count), shapes["trace"])
        bends = Response(STACK_STEP_M, self.stack.gain * BEND)
        position_m = STACK_STEP_M * shapes["middle"][:, None] + bends.offset_m
        in_bends = self._rows(shapes, bends.of_profiles(profiles_mm(shapes, position_m)))
        size_mm, energy = np.zeros((2, len(shapes), len(self.years)))
        for run, white in enumerate(self._whitened(self.bends_mm) if len(shapes) else []):
            weighted = templates @ sparse.diags_array(self.judged[run] / self.variance)
            normal = weighted @ templates.T
            energy[:, run] = normal.diagonal()
            ridge = sparse.diags_array(1e-4 * energy[:, run] + 1e-12)
            size_mm[:, run] = spsolve((normal + ridge).tocsc(), weighted @ white)
            self.bends_mm[run] -= size_mm[:, run] @ in_bends * np.isfinite(self.stack.values_mm[run])

        whole = templates.power(2) @ (1 / self.variance) + 1e-30
        seen = energy > 0.5 * whole[:, None]
        deviation = np.where(seen, energy, np.inf) ** -0.5
        covariance = deviation[:, :, None] * self._covariance() * deviation[:, None]
        track, slope = (
            templates
            @ (Response(STACK_STEP_M, self.whitening * gain).of_bends(self.track_mm) / self.variance)
            / whole
            for gain in (1, 2j * np.pi * STACK_CYCLES)
        )
        own = (GAIN_ERROR * track) ** 2 + (PLACE_ERROR_M * slope) ** 2
        covariance += own[:, None, None] * np.eye(len(self.years))
        for shares, where in self.stack.shared_errors:
            covariance += (track * where[shapes["middle"]])[:, None, None] ** 2 * np.outer(shares, shares)
        size_mm = np.where(seen, size_mm, np.nan)
        return Sizes(size_mm, covariance * self._excess(size_mm, covariance)[:, None, None])

    def _excess(self, size_mm: Floats, covariance: Floats) -> Floats:
        """How much more than their covariance allows each shape's sizes differ between runs of one date."""
        first = np.flatnonzero(np.diff(self.years) < SAME_DATE_YEARS)
        second = first + 1
        variance = (
            covariance[:, first, first] + covariance[:, second, second] - 2 * covariance[:, first, second]
        )
        squares = (size_mm[:, second] - size_mm[:, first]) ** 2 / (variance + 1e-30)
        return np.maximum(np.nansum(squares, axis=1) / (np.isfinite(squares).sum(axis=1) + 1), 1)

    def _rows(self, shapes: np.ndarray, windows: np.ndarray) -> sparse.csr_array:
        samples = shapes["middle"][:, None] + np.arange(WINDOW)
        starts = WINDOW * np.arange(len(shapes) + 1)
        rows = sparse.csr_array(
            (windows.ravel().astype(float), samples.ravel(), starts), (len(shapes), self.count + WINDOW)
        )
        return rows[:, WINDOW // 2 : WINDOW // 2 + self.count]

    def _whitened(self, bends_mm: Floats, gain: Floats | float = 1) -> Floats:
        response = Response(STACK_STEP_M, self.whitening * gain)
        return np.array([response.of_bends(each) for each in bends_mm])

    def _along(self, course: Floats, shapes: np.ndarray, learn: bool) -> Whitened:
        """How far each place has moved along a course in time, in units of the course's range."""
        white = self._whitened(self.bends_mm)
        weight = self.judged / self.run_variance[:, None]
        centred = (course[:, None] - course @ weight / (weight.sum(axis=0) + 1e-30)) / np.ptp(course)
        precision = np.sum(weight * centred**2, axis=0)
        usable = precision > 1e-3 * precision.max()
        shares = weight * centred / np.where(usable, precision, np.inf)
        moved, root = np.sum(shares * white, axis=0), np.sqrt(precision)

        left = np.where(self.judged, white - centred * moved, np.nan)
        left = (left - np.ma.masked_invalid(left).mean(axis=0).filled(0)) ** 2
        scatter = np.ones(self.count)
        if len(course) > 3:
            by_run = np.ma.median(np.ma.masked_invalid(left), axis=1).filled(np.inf) + 1e-30
            scatter = ndimage.uniform_filter1d(
                np.nansum(left / by_run[:, None], axis=0) / np.maximum(self.judged.sum(axis=0) - 2, 1),
                SCATTER_SAMPLES,
            )
            scatter = np.maximum(scatter / USUAL_SCATTER / np.median(scatter[usable]), 1)
            if learn:
                self.run_variance = np.maximum(by_run / np.median(by_run), 0.7)

        def plain_of(moved: Floats) -> Floats:
            response = Response(STACK_STEP_M, self.whitening * self.stack.gain)
            return (moved - trace_of(shapes, response, self.count)) * root / np.sqrt(scatter)

        plain = plain_of(moved)
        if learn:
            level = np.median(plain[usable] ** 2) / 0.455 / self.expected.mean() + 1e-30
            self.whitening = self.whitening * flattening(plain / np.sqrt(level), usable, self.expected).clip(
                1 / MOST_LIFT, MOST_LIFT
            )
            moved = np.sum(shares * self._whitened(self.bends_mm), axis=0)
            plain = plain_of(moved)
        short, telling = (filtered(plain, STACK_CYCLES, gain) for gain in (SHORT, TELLING))
        variance = local_variance(telling, roughness_of(short, usable, STACK_STEP_M), usable) / np.mean(
            self.expected * TELLING**2
        )
        track = Response(STACK_STEP_M, self.whitening * TELLING).of_bends(self.track_mm)
        variance = (
            np.maximum(
                variance,
                QUIETEST**2 * np.median(track[usable] ** 2) / 0.455 / np.mean(self.expected * TELLING**2),
            )
            * scatter
        )
        if learn:
            self.variance = variance
        return Whitened(
            moved,
            np.where(usable, variance / (precision + 1e-30), np.inf),
            Response(STACK_STEP_M, self.whitening * self.stack.gain),
        )

    def _covariance(self) -> Floats:
        """Of the runs' noise, in units of `variance`. Wear lasts, so runs that are near in time share some."""
        noise = self._whitened(self.bends_mm, TELLING) / np.sqrt(
            self.variance * np.mean(self.expected * TELLING**2)
        )
        noise = np.where(self.judged, noise, np.nan)
        most = 5 * np.ma.median(abs(np.ma.masked_invalid(noise)), axis=1).filled(0)[:, None]
        noise, counts = np.nan_to_num(noise.clip(-most, most)), self.judged.sum(axis=1) + 1.0
        covariance = noise @ noise.T / np.sqrt(np.outer(counts, counts))
        runs, independent = len(self.years), self.usable.sum() / 5
        own = np.diag(np.maximum(np.diag(covariance) * runs / max(runs - 1, 1), 0.5))
        trust = independent / (independent + 4 * runs)
        # The mean over the runs was taken out, and is put back as an error that they all share.
        return trust * (covariance + own.trace() / runs**2) + (1 - trust + 0.05) * own


def _courses(years: Floats) -> list[Floats]:
    """The ways in time that ground moves: steadily, just now, with the frost, and up to a repair or after one."""
    along = -1 + 2 * (years - years[0]) / (np.ptp(years) + 1e-9)
    dates = 1 + np.sum(np.diff(years) > SAME_DATE_YEARS)
    latest = 1.0 * (years > years[-1] - SAME_DATE_YEARS)
    frost = np.cos(2 * np.pi * (years - COLDEST_YEARS)).clip(0) ** 2
    others = [latest, frost * (np.ptp(frost) > 0.4), -(along**2), along - 2 * along**3]
    return [along, *(each for each in others[: max(2 * dates - 4, 0)] if np.ptp(each))]
