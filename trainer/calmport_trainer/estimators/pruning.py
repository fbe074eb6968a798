"""Dropping the calendar parts that earned no place. No score changes."""

from collections.abc import Mapping
from dataclasses import replace

from calmport import Model
from calmport.spec.additive import Additive, Condition, Curve, Node, Split
from calmport.spec.calibration import Fold

type Places = Mapping[int, int]  # of the features that stay: from the old position to the new


def places_kept(model: Model) -> Places:
    """A part stays if any fold or scale has a curve for it or tests it, or it is monotone."""
    members = [model.full, *(model.calibration.members if model.calibration else ())]
    used = {model.feature_names.index(name) for name, _ in model.training.monotone}
    for member in members:
        for index, term in enumerate(member.terms):
            used.update([index] if term.peak else [], term.conditioning_features)
    kept = (i for i, feature in enumerate(model.features) if feature.part is None or i in used)
    return {old: new for new, old in enumerate(kept)}


def without_idle_parts(model: Model) -> Model:
    places = places_kept(model)
    if len(places) == len(model.features):
        return model
    features, training = tuple(model.features[old] for old in places), model.training
    if chain := training.chain:
        names = {feature.name for feature in features}
        decisions = (x for x in chain.decisions if names >= {x.feature, *x.conditioning})
        training = replace(training, chain=replace(chain, decisions=tuple(decisions)))
    if calibration := model.calibration:
        folds = tuple(_fold(fold, places) for fold in calibration.folds)
        calibration = replace(calibration, folds=folds)
    return Model(features, _additive(model.full, places), model.output, calibration, training)


def renumbered(condition: Condition, places: Places) -> Condition:
    return replace(condition, feature=places[condition.feature])


def _fold(fold: Fold, places: Places) -> Fold:
    scale = fold.scale and replace(fold.scale, model=_additive(fold.scale.model, places))
    return replace(fold, model=_additive(fold.model, places), scale=scale)


def _additive(model: Additive, places: Places) -> Additive:
    terms = (model.terms[old] for old in places)
    return replace(model, terms=tuple(replace(x, root=_node(x.root, places)) for x in terms))


def _node(node: Node, places: Places) -> Node:
    if isinstance(node, Curve):
        return node
    sides = _node(node.left, places), _node(node.right, places)
    return Split(renumbered(node.condition, places), *sides)
