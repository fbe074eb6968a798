import click

import calmport
from calmport_cli import options


@click.command(short_help="Check which features move the prediction one way only.")
@options.model_argument
@options.json_option
def command(model_path: str, as_json: bool) -> None:
    """Say whether the prediction never falls, never rises or does both as each feature grows.

    The answer comes from MODEL alone and holds for every possible row.
    """
    options.print_result(calmport.audit(calmport.load(model_path)), as_json)
