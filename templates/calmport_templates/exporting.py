"""Standalone scorers: files that need nothing else and equal the runtime to the bit."""

from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import Any

from calmport import InputError, Model, __version__
from calmport.atomic import PathLike, replacing
from calmport_templates.scorers.lowering import Plan, lower
from calmport_templates.scorers.origin import Origin
from calmport_templates.scorers.target import ExportTarget, Files
from calmport_templates.targets import all_targets, find_target


def generate(model: Model, target: str, *, declarations: bool = False, **options: Any) -> str:
    """The source of a scorer. The targets and their options are those of `calmport export`.

    `declarations=True` gives the file that goes beside the source instead, such as a header.
    """
    if declarations:
        suffix = next(iter(find_target(target).suffixes), "")
        _, *beside = emit(model, target, PurePath(f"model{suffix}"), **options).values()
        if not beside:
            raise InputError(f"a {target} scorer has no separate declarations")
    try:
        return (beside[0] if declarations else emit_one(model, target, **options)).decode()
    except UnicodeDecodeError:
        raise InputError(f"a {target} scorer is not text; write it with export") from None


def export(model: Model, target: str, path: PathLike, **options: Any) -> list[Path]:
    """Write a scorer, and whatever goes beside it. Returns the files written.

    A failure leaves earlier files as they were.
    """
    path = Path(path)
    return write_files(emit(model, target, path, **options), path.parent)


def emit(model: Model, target: str, path: PurePath | None, /, **options: Any) -> Files:
    """What an export to `path` would write, by name from the folder that `path` is in."""
    declared = find_target(target)
    output = None if path is None else PurePath(path.name)
    options = _settled_options(target, output, options)
    plan = lower(model)
    _check_fit(declared, plan)
    return declared.emit(plan, Origin(plan.content_hash, target, options, __version__), output)


def emit_one(model: Model, target: str, /, **options: Any) -> bytes:
    """A scorer for a stream."""
    content, *others = emit(model, target, None, **options).values()
    if others:
        raise InputError(f"a {target} scorer is several files; export it to a path")
    return content


def write_files(files: Files, folder: Path) -> list[Path]:
    """No file takes the place of an earlier one until all are written."""
    with ExitStack() as stack:
        for name, content in files.items():
            for parent in reversed(PurePath(name).parents[:-1]):
                (folder / parent).mkdir(exist_ok=True)
            file = stack.enter_context(replacing(folder / name))
            file.write(content)
            file.flush()
    return [folder / name for name in files]


def _settled_options(target: str, output: PurePath | None, given: dict[str, Any]) -> dict[str, Any]:
    """A value for each of the target's options."""
    declared = find_target(target)
    for name in given:
        if name not in declared.defaults:
            users = [other for other, each in all_targets().items() if name in each.defaults]
            hint = f"it applies to {', '.join(users)}" if users else "nor has any other"
            raise InputError(f"the {target} target has no option {name!r}; {hint}")
    settled = {}
    for option in declared.options:
        value = given.get(option.name)
        if value is None and output is not None:
            value = option.from_file_name(output)
        value = option.default if value is None else option.normalise(value)
        if not option.accepts(value):
            if option.choices:
                choices = ", ".join(option.choices)
                raise InputError(f"{declared.title} needs a {option.name}: one of {choices}")
            raise InputError(f"the option {option.name!r} cannot take {value!r:.80}")
        settled[option.name] = value
    return settled


def _check_fit(target: ExportTarget, plan: Plan) -> None:
    if lacking := [need for need in plan.needs if need not in target.can]:
        raise InputError(
            f"this model has {' and '.join(lacking)}, which a {target.title} scorer cannot have"
        )
    for limit in target.limits:
        if (count := limit.count(plan)) > limit.most:
            raise InputError(
                f"{limit.reason}, so a {target.title} scorer takes at most {limit.most:,} "
                f"{limit.noun}; this model has {count:,}"
            )
