"""A whole model as data: all that its file holds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from calmport.arrays import Floats, Score
from calmport.errors import InputError
from calmport.spec.additive import Additive
from calmport.spec.calibration import Aggregate, Calibration
from calmport.spec.classification import TwoClasses
from calmport.spec.features import Feature, inputs_of
from calmport.spec.immutable import Immutable, field_values
from calmport.spec.inputs import Display, Input
from calmport.spec.links import Link
from calmport.spec.offset import Offset
from calmport.spec.output import Output
from calmport.spec.regression import Amount, Rate
from calmport.spec.rules import ExactRules, exact_rules, region_rules
from calmport.spec.training import Training
from calmport.spec.values import Label

_NEGLIGIBLE_SHARE = 1e-6  # of the largest importance
_ROUNDING_SHARE = 1e-12  # of the baseline: all there is to go by when no feature has an effect


def output_for(
    link: Link,
    classes: tuple[Label, Label] | None = None,
    exposure: str | None = None,
    offset: Offset | None = None,
) -> Output:
    """The output of a model that was trained with this link."""
    if (classes is not None) != (link == TwoClasses.link):
        raise InputError("classes and the logit link go together")
    if link == Rate.link:
        return Rate.per(exposure, offset)
    if exposure is not None:
        raise InputError("an exposure needs the log link")
    return Amount(offset) if classes is None else TwoClasses(classes, offset=offset)


@dataclass(frozen=True, eq=False, repr=False)
class ModelSpec(Immutable):
    """A fitted CALM, with what follows from its fields without scoring a row."""

    features: tuple[Feature, ...]
    full: Additive  # fitted on all rows
    output: Output = field(default_factory=Amount)
    calibration: Calibration | None = None
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = {column.name: column for column in self.inputs}
        for feature in self.features:
            if feature.input != columns[feature.input.name]:
                raise InputError(f"two different inputs have the name {feature.input.name!r}")

    @classmethod
    def of(cls, spec: ModelSpec) -> Self:
        """The same data in this class."""
        return cls(*field_values(spec))

    @cached_property
    def inputs(self) -> tuple[Input, ...]:
        """The columns that scoring reads: the features' inputs, then the output's."""
        return inputs_of(self.features) + self.output.inputs

    @property
    def input_names(self) -> list[str]:
        return [column.name for column in self.inputs]

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def link(self) -> Link:
        return self.output.link

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.output.classes

    @property
    def positive(self) -> Label | None:
        """Of two classes, the one that scores, contributions and views are about."""
        return self.output.positive

    @property
    def exposure(self) -> str | None:
        """The name of the column that multiplies a rate."""
        return None if self.output.exposure is None else self.output.exposure.name

    @property
    def offset(self) -> str | None:
        """The name of the column of existing predictions that the model builds on."""
        return None if self.output.offset is None else self.output.offset.name

    @property
    def baseline(self) -> Score:
        """A number, or with many classes an array of one for each."""
        return self.full.baseline if self.output.score_shape else float(self.full.baseline)

    @property
    def aggregate(self) -> Aggregate:
        """What the point prediction comes from."""
        return "full" if self.calibration is None else self.calibration.aggregate

    @property
    def predicting_members(self) -> list[Additive]:
        """The models whose aggregate is the point prediction."""
        if self.calibration is None or self.aggregate == "full":
            return [self.full]
        return [fold.model for fold in self.calibration.folds]

    def require_calibration(self) -> Calibration:
        if self.calibration is None:
            raise InputError("this model has no intervals or sets; train it inside CV+")
        return self.calibration

    @cached_property
    def rules(self) -> tuple[tuple[str, ...], ...]:
        """Per feature, each region's rule in words."""
        return tuple(region_rules(self.features, term) for term in self.full.terms)

    @cached_property
    def exact_rules(self) -> tuple[ExactRules, ...]:
        """Per feature, the wording for rows of which a rule in whole numbers could be false."""
        return tuple(exact_rules(self.features, term) for term in self.full.terms)

    @cached_property
    def negligible(self) -> float:
        """A contribution no larger than this is what a fit left of zero, and counts as zero."""
        usual = float(self.importances().max())
        if not self.output.predicts_score:  # a logarithm has a scale of its own
            usual = max(usual, 1.0)
        return max(_NEGLIGIBLE_SHARE * usual, _ROUNDING_SHARE * float(np.abs(self.baseline).max()))

    @cached_property
    def has_effect(self) -> tuple[bool, ...]:
        """Per feature, whether it moves the prediction, by its own curves or by choosing others."""
        effective: set[int] = set()
        for member in {self.full, *self.predicting_members}:
            for index, term in enumerate(member.terms):
                if term.peak > self.negligible:
                    effective.update([index], term.conditioning_features)
        return tuple(index in effective for index in range(len(self.features)))

    def importances(self) -> Floats:
        """(features,) mean |contribution| over the training rows, and over many classes."""
        return np.array([term.importance for term in self.full.terms])

    @property
    def result_names(self) -> list[str]:
        """The columns that a scored table gains: the prediction's, then the interval's or set's."""
        uncertainty = () if self.calibration is None else self.output.uncertainty_names
        return [*self.output.prediction_names, *uncertainty]

    @property
    def ledger_names(self) -> list[str]:
        """The further columns of a ledger: the terms of the score, and the score if it is new."""
        names = ["baseline", *(f"contribution_{name}" for name in self.feature_names)]
        if self.output.score_shape:
            names.insert(0, "explained_class")
        if self.aggregate != "full":
            names.append("adjustment")
        if self.offset is not None:
            names.append("offset_contribution")
        return names if self.output.predicts_score else [*names, "score"]

    @property
    def target_display(self) -> Display:
        return self.output.target_display(self.training)

    @property
    def score_display(self) -> Display:
        return self.output.score_display(self.training)

    @property
    def baseline_meaning(self) -> str:
        if self.offset is None:
            return self.output.baseline_meaning(self.training.target)
        return f"what the model adds on average to the {self.score_unit} that its offset gives"

    @property
    def score_unit(self) -> str:
        return self.output.score_unit(self.training.target)

    def __repr__(self) -> str:
        folds = f", {len(self.calibration.folds)} folds" if self.calibration else ""
        shape = f"{len(self.features)} features, {self.link} link{folds}"
        return f"<calmport.Model of {self.training.target!r}: {shape}>"
