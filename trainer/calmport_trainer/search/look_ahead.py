"""Two levels of splits at once, for an effect that neither condition shows alone."""

from calmport.spec.additive import Condition
from calmport_trainer.search.scan import Finding, Site
from calmport_trainer.search.survey import Split, Survey, strongest_first


def double_split(survey: Survey, bar: float, rival: float) -> list[Split]:
    """Empty unless its evidence passes `bar` and, per interaction it uses, a rival split's."""
    limits, fit, scanner = survey.limits, survey.fit, survey.scanner
    if limits.max_depth < 2 or survey.spare_interactions < 2 or survey.spare_partitions < 1:
        return []
    partitions = survey.partitions
    unsplit = [feature for feature in survey.open if len(partitions[feature]) == 1]
    score, feature, first, second = survey.screen.best_triple(fit, unsplit, limits.conditioning)
    if score < max(bar, rival):
        return []

    def divide(outer: Condition, inner: int) -> list[Finding]:
        sites = [Site(feature, ((outer, side),), inner) for side in (False, True)]
        return strongest_first(
            [each for each in scanner.scan(fit, sites).values() if each.evidence > 0]
        )

    root = survey.screen.median_split(second)
    for inner in (first, second):  # each threshold is found given the other
        if not (findings := divide(root, inner)):
            return []
        root = scanner.condition(fit, findings[0])
    findings = divide(root, first)
    if sum(finding.evidence for finding in findings) < max(bar, 2 * rival):
        return []
    return [Split(feature, (), root, 0.0), *map(survey.split, findings)]
