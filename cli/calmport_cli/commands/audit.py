import click

import calmport
from calmport_cli import options


@click.command(short_help="Check which features move the prediction one way only.")
@options.model_argument
@options.class_option("to audit, with example rows.  [default: all, in brief]")
@options.json_option
def command(model_path: str, for_class: str | None, as_json: bool) -> None:
    """Say whether the prediction never falls, never rises or does both as each feature grows.

    The answer comes from MODEL alone and holds for every possible row.
    """
    options.print_result(calmport.audit(calmport.load(model_path), for_class), as_json)
