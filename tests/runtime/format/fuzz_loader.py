"""Coverage-guided fuzzing of the loader. It needs atheris, and is no part of the test suite.

python -m tests.runtime.format.fuzz_loader -max_total_time=600
"""

import sys

import atheris

with atheris.instrument_imports(include=["calmport"]):
    from tests.runtime.format.mutants import mutant, refused_or_sound


def one_input(data):
    choices = atheris.FuzzedDataProvider(data)
    contents = mutant(lambda n: choices.ConsumeIntInRange(0, n - 1)).encode()
    if choices.ConsumeIntInRange(0, 7) == 7:  # now and then, damage the text itself
        start = choices.ConsumeIntInRange(0, len(contents))
        end = start + choices.ConsumeIntInRange(0, 20)
        contents = contents[:start] + choices.ConsumeBytes(20) + contents[end:]
    refused_or_sound(contents)


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
