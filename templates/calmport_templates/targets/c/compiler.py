"""Finding the user's C compiler."""

import os
import shlex

from calmport_templates.toolchains import find


def c_compiler() -> list[str]:
    """The command in CC, or else the system's compiler."""
    command = os.environ.get("CC", "")
    # On Windows a backslash is part of a path, and escapes nothing.
    if words := shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command):
        return [find("CC names a C compiler", words[0]), *words[1:]]
    return [find("this needs a C compiler (install one, or name it in CC)", "cc", "gcc", "clang")]
