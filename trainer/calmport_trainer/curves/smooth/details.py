"""What a curve's residuals ask for beyond its plain shapes: a jump, a spike or fine detail."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from calmport.arrays import Bools, Floats
from calmport_trainer.curves.smooth import tuning
from calmport_trainer.curves.smooth.fit import CurveFit
from calmport_trainer.curves.smooth.posterior import best_evidence, inverse_root
from calmport_trainer.curves.smooth.priors import worth
from calmport_trainer.curves.smooth.terms import Component, Scope, TermDesign

Proposal = tuple[float, Component]  # how far its evidence is above its bar, and the component


def with_details(fit: CurveFit, term: TermDesign, scopes: Sequence[Scope]) -> TermDesign:
    """Each of these curves gets the waves that it can use, and at most one new detail."""
    if term.shapes.body.size < 3 or not term.shapes.plain:
        return term
    moments = term.totals(fit.residuals.values), *fit.residuals.spreads(term)
    counts = term.totals()
    components: list[Component] = []
    for scope in term.scopes:
        own = term.within(scope)
        if scope in scopes:
            signs = scope.region_signs(term.partition)
            own = _Curve(fit, scope, own, signs, moments, counts).improved(own)
        components += own
    return term.holding(components)


class _Rest(NamedTuple):
    """What is left when some of a curve's components are fitted again."""

    sums: Floats  # of the residuals, per slot
    absorbed: Floats  # the root of the information that those components take
    evidence: float  # for them


class _Curve:
    """One curve's residuals by slot. Other features are left out, which understates evidence."""

    def __init__(
        self,
        fit: CurveFit,
        scope: Scope,
        own: Sequence[Component],
        signs: Floats,
        moments: Sequence[Floats],
        counts: Floats,
    ) -> None:
        self.scope, self.shapes, self.noise = scope, scope.shapes, fit.noise
        self.unexplained = fit.unexplained
        self.masses = signs**2 @ moments[1] + 1e-12
        fitted = sum(x.weights @ x.columns for x in own)
        self.sums = signs @ moments[0] + self.masses * fitted  # as if this curve were zero
        self.inflations = signs**2 @ moments[2] / (fit.noise * self.masses)
        # A contrast rests on its smaller side.
        self.rows = np.array([(signs > 0) @ counts, (signs < 0) @ counts][: 1 + bool(scope.node)])

    def improved(self, components: list[Component]) -> list[Component]:
        for place, component in enumerate(components):
            if component.shape.kind == "jump":
                components[place] = self._relocated(component, components)
        rest = self._rest(components)
        if not any(each.shape.kind == "rough" for each in components):
            more = [self._with_more_waves(each, rest) for each in components]
            rest = rest if more == components else self._rest(more)
        else:
            more = components
        # A detail has to show beyond what more waves would explain.
        proposals = list(self._spike(rest, more)) if self.shapes.takes_spikes else []
        if self.shapes.detail != "smooth" and self.shapes.twin is None:
            proposals += [*self._jump(rest, more), *self._rough(rest, more)]
        margin, best = max(proposals, key=lambda each: each[0], default=(0.0, None))
        return [*components, best] if best and margin > 0 else more

    def _worth(self, kind: str) -> float:
        return 2 * worth(kind, self.unexplained)

    def _with_more_waves(self, component: Component, rest: _Rest) -> Component:
        count, most = len(component.weights), self.shapes.most_waves
        if component.shape.kind != "waves" or count >= most:
            return component
        shape = self.shapes.waves(min(2 * count, most))
        scores, informations, _ = self._tested(shape.columns[count:], rest)
        ratio = component.variance / self.noise
        spreads = 1 + ratio * informations
        evidence = (ratio * scores**2 / spreads - np.log(spreads)).sum()
        return component.reshaped(shape) if evidence > tuning.MORE_WAVES else component

    def _tested(self, columns: Floats, rest: _Rest) -> tuple[Floats, Floats, float]:
        """Per column, a score in units of its noise and the information left; and that noise."""
        squares, taken = columns**2, rest.absorbed @ columns.T
        whole = squares @ self.masses
        free = np.maximum(whole - np.einsum("ij,ij->j", taken, taken), 1e-3 * whole)
        inflation = max(1, (squares @ (self.inflations * self.masses)).sum() / whole.sum())
        return columns @ rest.sums / np.sqrt(self.noise * inflation), free, inflation

    def _rest(self, components: Sequence[Component], stiffness: float = 1.0) -> _Rest:
        """`stiffness` multiplies the penalty on the waves."""
        level = np.ones((1, len(self.sums)))
        columns = np.concatenate([level, *(each.columns for each in components)])
        strengths = [
            self.noise / each.variance * (stiffness if each.shape.kind == "waves" else 1)
            for each in components
        ]
        penalties = np.repeat([1e-9, *strengths], [1, *(len(x.weights) for x in components)])
        weighted = columns * self.masses
        precision = weighted @ columns.T
        precision += np.diag(penalties + 1e-10 * precision.diagonal())
        root = inverse_root(precision)
        absorbed, fitted = root @ weighted, root @ (columns @ self.sums)
        evidence = fitted @ fitted / self.noise + np.log(penalties * root.diagonal() ** 2).sum()
        return _Rest(self.sums - fitted @ absorbed, absorbed, float(evidence))

    def _steps(self, rest: _Rest) -> tuple[Floats, Floats]:
        """For a step just before each bin of the body: its size, and the z² of that."""
        body = self.shapes.body
        masses = self.masses[body]
        above = _sums_from(masses)
        share = above / above[0]
        parts = _sums_from(np.vstack([rest.sums[body], rest.absorbed[:, body]]))
        parts = parts - share * parts[:, :1]
        free = above * (1 - share) - np.einsum("ij,ij->j", parts[1:], parts[1:])
        free = np.maximum(free, 1e-6 * above[0])
        near = max(3, len(body) // 10)
        variances = uniform_filter1d(self.inflations[body] * masses, near)
        inflations = np.maximum(variances / np.maximum(uniform_filter1d(masses, near), 1e-12), 1)
        return parts[0] / free, parts[0] ** 2 / (free * self.noise * inflations)

    def _room_for_jump(self, components: Sequence[Component]) -> Bools:
        """Where a jump would have enough rows between it and the ends, and the other jumps."""
        body = self.shapes.body
        rows = self.rows[:, body]
        below, whole = rows.cumsum(axis=1) - rows, rows.sum(axis=1, keepdims=True)
        room = np.minimum(below, whole - below) >= tuning.JUMP_ROWS
        for each in components:
            if each.shape.kind == "jump":
                between = abs(below - below[:, body == each.shape.place])
                room &= between >= np.maximum(tuning.JUMP_ROWS, tuning.JUMP_GAP * whole)
        return np.asarray(room.all(axis=0))

    def _jump(self, rest: _Rest, components: Sequence[Component]) -> Iterator[Proposal]:
        room = self._room_for_jump(components)
        sizes, scores = self._steps(rest)
        if (scores * room).max() < tuning.JUMP_HINT:
            return
        # The waves have loosened to follow the jump, and with it in place might not need to.
        options = [(scores * room, sizes, 0.0)]
        has_waves = any(each.shape.kind == "waves" for each in components)
        for stiffness in tuning.STIFFNESSES if has_waves else ():
            stiff = self._rest(components, stiffness)
            sizes, scores = self._steps(stiff)
            options.append((scores * room, sizes, min(0, stiff.evidence - rest.evidence)))
        scores, sizes, loss = max(options, key=lambda each: each[0].max() + each[2])
        margin = scores.max() + loss - max(tuning.JUMP_BAR, self._worth("jump"))
        if margin > 0:
            shape = self.shapes.jump(_chances(scores))
            yield margin, self.scope.component(shape, sizes[scores.argmax()] ** 2)

    def _relocated(self, jump: Component, components: Sequence[Component]) -> Component:
        others = [each for each in components if each is not jump]
        sizes, scores = self._steps(self._rest(others))
        body = self.shapes.body
        near = abs(body - jump.shape.place) <= max(1, tuning.JUMP_GAP * len(body))
        scores = scores * (near & self._room_for_jump(others) & (sizes * jump.weights > 0))
        return jump.reshaped(self.shapes.jump(_chances(scores))) if scores.any() else jump

    def _spike(self, rest: _Rest, components: Sequence[Component]) -> Iterator[Proposal]:
        body, (sums, absorbed, _) = self.shapes.body, rest
        free = self.masses - np.einsum("ij,ij->j", absorbed, absorbed)
        free = np.maximum(free, 1e-3 * self.masses)
        scores = sums**2 / (free * self.noise * np.maximum(self.inflations, 1))
        scores[[x.shape.place for x in components if x.shape.kind in ("spike", "apart")]] = 0
        common = (self.rows[:, body] >= tuning.JUMP_ROWS).all(axis=0)
        scores = scores[body] * (self.shapes.bins.single[body] & common)
        margin = scores.max() - max(tuning.SPIKE_BAR, self._worth("spike"))
        if margin > 0:
            slot = body[scores.argmax()]
            yield margin, self.scope.component(self.shapes.spike(slot), (sums / free)[slot] ** 2)

    def _rough(self, rest: _Rest, components: Sequence[Component]) -> Iterator[Proposal]:
        shapes, asked = self.shapes, self.shapes.detail == "fine"
        if shapes.most_waves < 1:
            return
        bar = max(tuning.BATCHED_BAR if shapes.batched else tuning.ROUGH_BAR, self._worth("rough"))
        for shape in [shapes.rough, shapes.values] if shapes.few_values else [shapes.rough]:
            if not len(shape.columns) or any(each.shape is shape for each in components):
                continue
            scores, informations, inflation = self._tested(shape.columns, rest)
            hint, ratio = best_evidence(scores, informations)
            if hint < (0 if asked else tuning.ROUGH_HINT):
                continue
            component = replace(self.scope.component(shape, ratio * self.noise), pinned=asked)
            fuller = self._rest([*components, component])
            evidence = max(hint, (fuller.evidence - rest.evidence) / inflation)
            if asked:
                yield evidence, component
            elif (
                shapes.few_values
                or self._error_between(rest) - self._error_between(fuller) > bar * shapes.batched
            ):
                yield evidence - bar, component

    def _error_between(self, rest: _Rest) -> float:
        """The squared error of predicting each short run of values from the other runs."""
        groups = np.append(self.shapes.bins.groups(tuning.NEIGHBOURHOODS), -1)
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        sums, absorbed, _ = rest
        sums, masses, absorbed = (
            np.add.reduceat(x, starts, axis=-1) for x in (sums, self.masses, absorbed)
        )
        leverages = (np.einsum("ij,ij->j", absorbed, absorbed) / masses).clip(0, 0.9)
        return float((sums**2 / masses / (1 - leverages) ** 2)[:-1].sum() / self.noise)


def _sums_from(values: Floats) -> Floats:
    """Along the last axis, the sum of each value and those after it."""
    return values[..., ::-1].cumsum(axis=-1)[..., ::-1]


def _chances(scores: Floats) -> Floats:
    """The posterior of a jump's place, within the run of likely places around the best."""
    chances = np.exp((scores - scores.max()) / 2)
    distances = abs(np.arange(len(scores)) - scores.argmax())
    chances *= (
        (chances > 0.02) & (scores > 0) & (distances <= max(1, tuning.JUMP_GAP * len(scores)))
    )
    return np.asarray(chances / chances.sum())
