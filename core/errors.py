"""The errors that users see as one message, without a traceback."""

import importlib.util


class JetquenchError(Exception):
    """Something outside jetquench failed, such as a program, a batch system or a disk."""

    exit_status = 1


class InputError(JetquenchError, ValueError):
    """An input or a setting is wrong. It is both a `JetquenchError` and a `ValueError`."""

    exit_status = 2


class BrokenFile(InputError):
    """An input file cannot be read whole. `--skip-broken` leaves out these and nothing else."""


class ServerDown(JetquenchError):
    """A server does not deliver an input. The file may be sound, so it is never skipped."""


def require_extra(extra: str, module: str, purpose: str) -> None:
    if not importlib.util.find_spec(module):
        raise InputError(
            f"{purpose} needs the '{extra}' extra. In jetquench's source folder, run: "
            f"pip install '.[{extra}]'"
        )
