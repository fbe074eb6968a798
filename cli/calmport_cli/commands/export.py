import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import calmport
from calmport_cli import options
from calmport_cli.messages import note

if TYPE_CHECKING:
    from calmport_templates.scorers.target import Option


class _CommandWithTargetOptions(click.Command):
    """Asks the targets for their options only when run, so that listing commands stays quick."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        model, output, *help_option = super().get_params(ctx)
        to, *others = _target_options()
        return [model, to, output, *others, *help_option]


@cache
def _target_options() -> list[click.Option]:
    from calmport_templates.targets import all_targets

    by_name: dict[str, dict[str, Option]] = defaultdict(dict)
    for target in all_targets().values():
        for option in target.options:
            by_name[option.name][target.title] = option
    to = click.Option(
        ["--to", "target"],
        type=click.Choice(list(all_targets()), case_sensitive=False),
        help="The language.  [default: from the name of the output file]",
    )
    return [to, *(_merged_option(name, by_title) for name, by_title in by_name.items())]


def _merged_option(name: str, by_title: dict[str, Option]) -> click.Option:
    """One option for all the targets that have one of this name."""
    kinds: dict[type, dict[str, Any]] = {
        str: {},
        bool: {"is_flag": True},
        float: {"type": options.ALPHA},
        list: {"multiple": True, "metavar": "COL,..."},
    }
    sharing = list(by_title.values())
    settings = kinds[sharing[0].kind]
    if all(option.choices for option in sharing):
        choices = dict.fromkeys(choice for option in sharing for choice in option.choices)
        settings = {"type": click.Choice(list(choices), case_sensitive=False)}
    text = " ".join(f"{title}: {option.help}" for title, option in by_title.items())
    if len(sharing) == 1 and sharing[0].default:
        text += f"  [default: {sharing[0].default}]"
    return click.Option([_flag(name)], help=text, **settings)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@click.command(
    cls=_CommandWithTargetOptions, short_help="Write a standalone scorer in another language."
)
@options.model_argument
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, allow_dash=True),
    default="-",
    help="The scorer's file. A header or declarations are written beside it.  "
    "[default: standard output]",
)
def command(model_path: str, target: str | None, output: str, **settings: Any) -> None:
    """Write source code that needs nothing else and scores exactly as MODEL does.

    It gives predictions, ledgers, and intervals or sets. `calmport verify` proves it.
    """
    from calmport_templates.exporting import emit, emit_one, write_files

    path = Path(output)
    settings = {key: value for key, value in settings.items() if value not in (None, False, ())}
    target = _chosen_target(target, path, settings)
    options.refuse_overwriting(output, model_path)
    model = calmport.load(model_path)
    for key, value in settings.items():
        if isinstance(value, tuple):
            settings[key] = _split_at_commas(value, model.input_names)
    if output == "-":
        sys.stdout.buffer.write(emit_one(model, target, **settings))
        return
    files = emit(model, target, path, **settings)
    for name in files:
        options.refuse_overwriting(str(path.parent / name), model_path)
    note(f"Wrote {' and '.join(map(str, write_files(files, path.parent)))}")


def _split_at_commas(typed: tuple[str, ...], inputs: list[str]) -> list[str]:
    """Names of columns. Only an input is known to have a comma in its name."""
    names: list[str] = []
    for name in typed:
        is_list = "," in name and name not in inputs
        names += map(str.strip, name.split(",")) if is_list else [name]
    return names


def _chosen_target(name: str | None, output: Path, settings: dict[str, Any]) -> str:
    """The target that --to or the output's suffix names, if the options suit it."""
    from calmport_templates.targets import all_targets

    targets = all_targets()
    implied = [key for key, target in targets.items() if output.suffix.lower() in target.suffixes]
    name = name or next(iter(implied), None)
    if name is None:
        raise click.UsageError(f"say which language with --to: {', '.join(targets)}")
    if implied and name not in implied:
        raise click.UsageError(f"{output} is a name for {implied[0]}, but --to says {name}")
    for option in targets[name].options:
        if option.is_required and option.name not in settings:
            choices = ", ".join(option.choices)
            raise click.UsageError(f"say which {option.name} with {_flag(option.name)}: {choices}")
    for key in settings:
        if key not in targets[name].defaults:
            raise click.UsageError(f"{_flag(key)} does not apply to {name}")
    return name
