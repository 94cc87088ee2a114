"""Search the differences between runs, in which roughness, curves and old dips cancel; then size each site."""

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import spsolve

from trackbed.field.evolution.gains import filtered
from trackbed.field.evolution.movements import MOVEMENTS, courses, prefer_dips
from trackbed.field.evolution.stack import STACK_CYCLES, STACK_STEP_M, Stack
from trackbed.field.evolution.trends import SAME_DATE_YEARS
from trackbed.field.search.bank import Bank
from trackbed.field.search.noise import MEDIAN_SQUARE, flattening, local_variance, roughness_of
from trackbed.field.search.pursuit import CLEAR_SCORE, Found
from trackbed.field.search.refit import Whitened
from trackbed.field.search.response import BEND, WINDOW, Response, bends_of, high_pass
from trackbed.field.search.sections import search_record
from trackbed.field.search.shapes import forms, linearised, profiles_mm, to_fit, trace_of
from trackbed.records import Floats

MOVING_PER_KM = 0.3  # places that stand clear
LEAST_LOG_ODDS = 0.5  # wear is change too, and at even odds it gives four false alarms in 100 km
OTHER_COURSES = 0.1  # as common as steady movement, for each of the others
SHORTEST_M = 11.0  # the shortest wave that is read
PAST_THE_EDGE = 3.0  # a filter presses noise down with the waves, so this much longer ones are lifted back
FIRST_GAIN, FIRST_RIDE_GAIN = 0.1, 0.7  # the least that is undone, until the noise has shown its spectrum
# A wave that the instrument has pressed below a least gain is not lifted back in full. A short record shows the
# edge of its waveband poorly, so that gain is the square of `UNSURE_M` over its length, within these bounds.
UNSURE_M, LEAST_GAINS = 1800.0, (0.01, 0.7)
LIFT_LIMIT = 3.0  # of any wave, in one round of flattening
SPECTRUM_ROUNDS = 3  # many sites swell the first spectrum, which so finds only the clearest
LEAST_DISAGREEMENT = 0.02  # of the height of ordinary track; no two runs agree better
QUIETEST_RUN = 0.7  # of the usual variance; a run that seems better is only near the fitted course
LEAST_TO_SCATTER = 4  # runs; fewer say too little about a line through them
LEAST_SEEN = 0.5  # of a shape's trace, for a run to size it
TELLING = np.exp(-((22 * STACK_CYCLES) ** 2))  # weighs the waves as the usual site does
SHORT = high_pass(18 * STACK_CYCLES)  # the waves that show where the track was disturbed, and hardly a site
SCATTER_SAMPLES = 15  # over which the runs' scatter about their course is averaged
USUAL_SCATTER = 1.5  # a place is noisy where they scatter so much more than elsewhere
# What a run's gain and place are still out by, which makes curves and old dips seem to change.
RUN_GAIN_ERROR, PLACE_ERROR_M = 0.01, 0.15
NO_SHAPES = to_fit(forms("heave", [], 0, 1, 0), 0)


class Change:
    """The runs less their mean, and what has been learnt of the noise in that."""

    def __init__(self, stack: Stack, years: Floats) -> None:
        self.stack, self.years, self.count = stack, years, len(stack.position_m)
        mean_mm = np.ma.masked_invalid(stack.values_mm).mean(axis=0).filled(np.nan)
        rows_mm = np.nan_to_num([mean_mm, *(stack.values_mm - mean_mm)])
        bends_mm = rows_mm if stack.are_bends else np.array([bends_of(each) for each in rows_mm])
        self.track_mm, self.bends_mm = bends_mm[0], bends_mm[1:]
        self.left_mm = self.bends_mm.copy()  # less the shapes that have been found
        self.judged = stack.judged & (stack.judged.sum(axis=0) > 1)
        self.usable = self.judged.any(axis=0)

        # Track has a white slope, more or less, and so has what changes in it.
        band = high_pass(PAST_THE_EDGE * stack.longest_m * STACK_CYCLES)
        band *= np.exp(-((SHORTEST_M * STACK_CYCLES) ** 8))
        least_gain = np.clip((UNSURE_M / STACK_STEP_M / (self.usable.sum() + 1)) ** 2, *LEAST_GAINS)
        first_gain = FIRST_RIDE_GAIN if stack.are_bends else max(FIRST_GAIN, least_gain)
        self.whitening = 1j * STACK_CYCLES * band / np.hypot(abs(stack.gain), first_gain)
        lifted = 1 if stack.are_bends else abs(stack.gain) / np.hypot(abs(stack.gain), least_gain)
        self.expected = (band * lifted) ** 2  # the power of whitened noise
        self.variance = np.ones(self.count)  # of the place, against the others
        self.run_variance = np.ones(len(years))

    def search(self, limit: float) -> tuple[np.ndarray, Floats]:
        """The shapes that have moved along any course in time, and the error that its form gives each one's size.

        A shape's `size` is the factor from the size that fits best to the median of its posterior.
        """
        shapes, errors = [NO_SHAPES], [np.empty(0)]
        for number, course in enumerate(courses(self.years) if self.usable.any() else []):
            found = self._search_along(course, number == 0, min(limit, 0))
            found = found.only(found.shapes["score"] > limit + LEAST_LOG_ODDS)
            self.left_mm = self._without(found.shapes)
            ratios = found.draws["size"] / found.shapes["size"][:, None]
            ratios = np.ma.masked_array(ratios, found.draws["kind"] != found.shapes["kind"][:, None])
            found.shapes["size"] = np.ma.median(ratios, axis=1).filled(1).clip(0.5, 2)
            shapes.append(found.shapes)
            errors.append(ratios.std(axis=1).filled(1))
        if len(shapes) > 1:  # what moved unsteadily passed for noise, until it was found
            self._along(self.years + 1e-9 * np.arange(len(self.years)), NO_SHAPES, learn=True)
        return np.concatenate(shapes), np.concatenate(errors)

    def _search_along(self, course: Floats, steady: bool, limit: float) -> Found:
        """Search in rounds. A place that takes another course scatters about this one, until its shape is known."""
        families = [each.times(1 if steady else OTHER_COURSES) for each in MOVEMENTS]
        usual_count = MOVING_PER_KM * self.usable.sum() * STACK_STEP_M / 1000
        found = Found(NO_SHAPES, np.empty(0))
        for done in range(SPECTRUM_ROUNDS if steady else 2):
            if done and not (steady or len(found.shapes)):
                break
            record = self._along(course, found.shapes, learn=steady, with_scatter=done > 0)
            plenty = max(found.log_plenty(usual_count), 0) if len(found.shapes) else 0
            log_prior = np.full(self.count, plenty)
            found = search_record(
                record, Bank(families, record.response), log_prior, found.shapes, limit, False
            )
        return prefer_dips(record, found, log_prior, limit, self.stack.longest_m) if steady else found

    def sizes(self, shapes: np.ndarray, bends_mm: Floats) -> tuple[Floats, Floats]:
        """For each shape: its size in each run of `bends_mm` (NaN where that is blind), and their covariance."""
        runs = len(self.years)
        if not self.usable.any():  # with nothing to compare, each shape is as a single run shows it
            middles = np.clip(shapes["centre_m"] // STACK_STEP_M, 0, self.count - 1).astype(int)
            return np.where(self.stack.judged[:, middles].T, 0.0, np.nan), np.tile(
                np.eye(runs), (len(shapes), 1, 1)
            )
        shapes, templates = self._templates(shapes)
        size_mm, energy = self._fitted(templates, bends_mm)
        whole = templates.power(2) @ (1 / self.variance) + 1e-30
        seen = energy > LEAST_SEEN * whole[:, None]
        deviation = np.where(seen, energy, np.inf) ** -0.5
        covariance = deviation[:, :, None] * self._covariance() * deviation[:, None]

        # What stands at a place seems to change if a run's gain, place or instrument is a little out.
        standing_mm, slope = (
            templates @ (self._whitened(self.track_mm[None], gain)[0] / self.variance) / whole
            for gain in (1, 2j * np.pi * STACK_CYCLES)
        )
        own = (RUN_GAIN_ERROR * standing_mm) ** 2 + (PLACE_ERROR_M * slope) ** 2
        covariance += own[:, None, None] * np.eye(runs)
        for shares, where in self.stack.shared_errors:
            covariance += (standing_mm * where[shapes["middle"]])[:, None, None] ** 2 * np.outer(
                shares, shares
            )
        size_mm = np.where(seen, size_mm, np.nan)
        return size_mm, covariance * self._excess(size_mm, covariance)[:, None, None]

    def _templates(self, shapes: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """The shapes at size 1, and a row for each of its trace in a whitened run."""
        shapes = shapes.copy()
        shapes["size"] = 1
        shapes = linearised(shapes, Response(STACK_STEP_M, self.whitening * self.stack.gain), self.count)
        return shapes, self._rows(shapes, shapes["trace"])

    def _fitted(self, templates: sparse.csr_array, bends_mm: Floats) -> tuple[Floats, Floats]:
        """Weighted least squares in each run: for each template (a row), its sizes and their precisions."""
        size_mm, energy = np.zeros((2, templates.shape[0], len(self.years)))
        for run, white in enumerate(self._whitened(bends_mm) if len(size_mm) else []):
            weighted = templates @ sparse.diags_array(self.judged[run] / self.variance)
            normal = weighted @ templates.T
            energy[:, run] = normal.diagonal()
            ridge = sparse.diags_array(1e-4 * energy[:, run] + 1e-12)
            size_mm[:, run] = spsolve((normal + ridge).tocsc(), weighted @ white)
        return size_mm, energy

    def _without(self, shapes: np.ndarray) -> Floats:
        """What is left of the runs if these shapes go too, each at its own size in each run."""
        if not len(shapes):
            return self.left_mm
        shapes, templates = self._templates(shapes)
        bends = Response(STACK_STEP_M, self.stack.gain * BEND)
        position_m = STACK_STEP_M * shapes["middle"][:, None] + bends.offset_m
        in_bends = self._rows(shapes, bends.of_profiles(profiles_mm(shapes, position_m)))
        size_mm = self._fitted(templates, self.left_mm)[0]
        return self.left_mm - size_mm.T @ in_bends * np.isfinite(self.stack.values_mm)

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

    def _along(self, course: Floats, shapes: np.ndarray, learn: bool, with_scatter: bool = True) -> Whitened:
        """How far each place has moved along a course in time, in units of the course's range.

        This is a weighted regression at each position. With `learn`, the noise is learnt from what `shapes` leave.
        """
        weight = self.judged / self.run_variance[:, None]
        centred = (course[:, None] - course @ weight / (weight.sum(axis=0) + 1e-30)) / np.ptp(course)
        precision = np.sum(weight * centred**2, axis=0)
        usable = precision > 1e-3 * precision.max()
        shares = weight * centred / np.where(usable, precision, np.inf)
        white = self._whitened(self._without(shapes[shapes["score"] > CLEAR_SCORE]))
        scatter = self._scatter(white - centred * np.sum(shares * white, axis=0), usable, learn)
        scatter = scatter if with_scatter else np.ones(self.count)

        def whitened() -> tuple[Floats, Response, Floats]:
            moved = np.sum(shares * self._whitened(self.left_mm), axis=0)
            response = Response(STACK_STEP_M, self.whitening * self.stack.gain)
            return (
                moved,
                response,
                (moved - trace_of(shapes, response, self.count)) * np.sqrt(precision / scatter),
            )

        moved, response, noise = whitened()
        if learn:
            power = np.median(noise[usable] ** 2) / MEDIAN_SQUARE / self.expected.mean() + 1e-30
            lift = flattening(noise / np.sqrt(power), usable, self.expected)
            self.whitening = self.whitening * lift.clip(1 / LIFT_LIMIT, LIFT_LIMIT)
            moved, response, noise = whitened()
        variance = self._local_variance(noise, usable) * scatter
        if learn:
            self.variance = variance
        return Whitened(moved, np.where(usable, variance / (precision + 1e-30), np.inf), response)

    def _scatter(self, residual: Floats, usable: np.ndarray, learn: bool) -> Floats:
        """How much more than usual the runs scatter about their course at each place, and 1 at least."""
        if len(self.years) < LEAST_TO_SCATTER:
            return np.ones(self.count)
        residual = np.ma.masked_array(residual, ~self.judged)
        squares = (residual - residual.mean(axis=0)) ** 2
        by_run = np.ma.median(squares, axis=1).filled(np.inf) + 1e-30
        if learn:
            self.run_variance = np.maximum(by_run / np.median(by_run), QUIETEST_RUN)
        freedom = np.maximum(self.judged.sum(axis=0) - 2, 1)
        scatter = (squares / by_run[:, None]).filled(0).sum(axis=0) / freedom
        scatter = ndimage.uniform_filter1d(scatter, SCATTER_SAMPLES)
        return np.maximum(scatter / USUAL_SCATTER / (np.median(scatter[usable]) + 1e-30), 1)

    def _local_variance(self, noise: Floats, usable: np.ndarray) -> Floats:
        """The variance at each place, in the waves that tell of a site."""
        short, telling = (filtered(noise, STACK_CYCLES, gain) for gain in (SHORT, TELLING))
        variance = local_variance(telling, roughness_of(short, usable, STACK_STEP_M), usable)
        track = self._whitened(self.track_mm[None], TELLING)[0]
        least = LEAST_DISAGREEMENT**2 * np.median(track[usable] ** 2) / MEDIAN_SQUARE
        return np.maximum(variance, least) / np.mean(self.expected * TELLING**2)

    def _covariance(self) -> Floats:
        """Of the runs' noise, in units of `variance`. Wear lasts, so runs that are near in time share some."""
        variance = self.variance * np.mean(self.expected * TELLING**2)
        noise = self._whitened(self.left_mm, TELLING) / np.sqrt(variance)
        noise = np.where(self.judged, noise, np.nan)
        most = 5 * np.ma.median(abs(np.ma.masked_invalid(noise)), axis=1).filled(0)[:, None]
        noise, counts = np.nan_to_num(noise.clip(-most, most)), self.judged.sum(axis=1) + 1.0
        covariance = noise @ noise.T / np.sqrt(np.outer(counts, counts))
        runs, independent = len(self.years), self.usable.sum() / 5
        own = np.diag(np.maximum(np.diag(covariance) * runs / max(runs - 1, 1), 0.5))
        trust = independent / (independent + 4 * runs)
        # The mean over the runs was taken out, and is put back as an error that they all share.
        return trust * (covariance + own.trace() / runs**2) + (1 - trust + 0.05) * own
