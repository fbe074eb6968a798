"""Views as plain text."""

from calmport.ledger import Ledger


def ledger_text(ledger: Ledger) -> str:
    lines = [f"{'baseline':<30}{ledger.baseline:>14.6g}"]
    for line in ledger.lines:
        lines.append(
            f"{f'{line.feature} = {line.value}':<30}{line.contribution:>+14.6g}  {line.rule}"
        )
    return "\n".join([*lines, f"{'prediction':<30}{ledger.prediction!s:>14}"])
