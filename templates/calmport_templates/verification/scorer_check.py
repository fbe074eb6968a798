"""Comparing an exported scorer, of this release or an earlier one, with the runtime."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from calmport import InputError, Model
from calmport_templates.scorers.lowering import lower
from calmport_templates.scorers.origin import Origin, ScorerFile
from calmport_templates.scorers.trial import Case, Row, Trial
from calmport_templates.targets import all_targets, find_target, target_names
from calmport_templates.verification.answers import driver_answers, table_answers
from calmport_templates.verification.comparison import RuleTexts, compare
from calmport_templates.verification.probes import probing_alphas
from calmport_templates.verification.verdict import Difference


class ScorerCheck:
    def __init__(self, model: Model, scorer: ScorerFile, settings: Mapping[str, Any]) -> None:
        self.model, self.plan, self.scorer = model, lower(model), scorer
        self.origin = _origin(model, scorer)
        self.target = find_target(self.origin.target)
        self.settings = _settings(self.target.runner.settings, settings)
        table = self.target.runner.table
        self.table = table(self.origin) if table else None
        self.rule_texts = RuleTexts()
        self.faults = [
            fault
            for fault in self.target.faults
            if self.origin.release in fault.releases and fault.applies(self.plan, self.origin)
        ]
        self.rows_spoiled = [0] * len(self.faults)

    @property
    def subject(self) -> str:
        options = self.origin.options
        chosen = [options[each.name] for each in self.target.options if each.is_required]
        return f"{self.origin.target} ({', '.join(chosen)})" if chosen else self.origin.target

    def differences(self, rows: list[Row]) -> list[Difference]:
        cases = self._cases(rows)
        if self.table is None:
            expected = driver_answers(self.model, cases, self.origin)
        else:
            expected = table_answers(self.model, rows, self.table, self.origin)
        with TemporaryDirectory(prefix="calmport-") as folder:
            trial = Trial(self.plan, self.origin, self.scorer, cases, self.settings, Path(folder))
            differences = self._run(trial, expected)
            for index, fault in enumerate(self.faults if differences else ()):
                if harmless := fault.avoid(trial):
                    remaining = {id(each.row) for each in self._run(harmless, expected)}
                    spoiled = [each for each in differences if id(each.row) not in remaining]
                    self.rows_spoiled[index] += len(spoiled)
        return differences

    def notes(self) -> list[str]:
        notes = []
        if not self.origin.is_current:
            notes.append(
                "Another release exported this scorer, so its numbers and regions were compared, "
                "but not the wording of its rules."
            )
        for fault, rows in zip(self.faults, self.rows_spoiled, strict=True):
            cause = f", and the cause of the difference in {rows:,} of these rows" if rows else ""
            notes.append(f"Known fault{cause}: {fault}")
        return notes

    def _cases(self, rows: list[Row]) -> list[Case]:
        if self.table is not None:
            return [Case(row, self.table.alpha) for row in rows]
        alphas = probing_alphas(self.model, len(rows)) if self.plan.folds else repeat(None)
        cases = list(map(Case, rows, alphas, strict=False))
        lacking_an_input = dict(list(rows[0].items())[1:])
        return [*cases, Case(lacking_an_input, cases[0].alpha)]

    def _run(self, trial: Trial, expected: list[Any]) -> list[Difference]:
        return compare(trial.cases, expected, self.target.runner.run(trial), self.rule_texts)


def _origin(model: Model, scorer: ScorerFile) -> Origin:
    """As the scorer states it, with the default of each option that it leaves out."""
    finders = dict.fromkeys(target.find_origin for target in all_targets().values())
    origin = next(filter(None, (find(scorer) for find in finders)), None)
    if origin is None:
        raise InputError(
            f"{scorer.path} is not a calmport scorer: it lacks the Model and Export lines"
        )
    if origin.content_hash != model.content_hash:
        raise InputError(
            f"{scorer.path} was exported from model {origin.content_hash:.12}, "
            f"not {model.content_hash:.12}; export it again"
        )
    if origin.target in target_names():
        target = find_target(origin.target)
        options = {**target.defaults, **origin.options}
        if options.keys() == target.defaults.keys() and all(
            option.accepts(options[option.name]) for option in target.options
        ):
            return replace(origin, options=options)
    raise InputError(f"{scorer.path}: its Export line is damaged")


def _settings(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Those of other targets are passed over, so that one call suits any scorer."""
    for name in given:
        if not any(name in target.runner.settings for target in all_targets().values()):
            raise TypeError(f"verify() got an unexpected keyword argument {name!r}")
    return {name: given.get(name, default) for name, default in defaults.items()}
