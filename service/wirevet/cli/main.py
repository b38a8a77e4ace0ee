"""The entry point: finding the command, and turning errors into one sentence and an exit code."""

import gc
import io
import os
import sys

import click

from wirevet.cli.lazy_group import LazyGroup
from wirevet.model.errors import WirevetError

# The sections of --help, in its order.
_COMMANDS = {
    "Commands": ("demo", "check", "convert"),
    "Run a service, and feed it": ("serve", "send"),
    "Watch LLMs and agents": ("watch", "probe", "proxy"),
    "Be on call": ("doctor", "incidents", "mute", "unmute", "notify"),
    "Write and change contracts": ("contract", "drift", "versions"),
    "Look into a service's store": ("quarantine", "query", "forget"),
    "Judge experiments": ("study",),
}
# A doctor's 2 means red, so its own failures cannot use it.
_FAILURE_CODES = {"doctor": 3, "probe": 3}


@click.group(
    cls=LazyGroup,
    sections=_COMMANDS,
    prefix="wirevet.cli.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="wirevet")
def wirevet() -> None:
    """Check messages against versioned contracts, and report the health of their producers."""


def main() -> None:
    gc.set_threshold(100_000)  # messages hold no cycles, so frequent collections find nothing
    if "GRPC_VERBOSITY" not in os.environ:
        # gRPC's own log lines are not ours to show. Not in os.environ, which an agent inherits.
        os.putenv("GRPC_VERBOSITY", "NONE")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    code = _run(sys.argv[1:])
    gc.freeze()  # or Python looks through every object once more as it exits
    sys.exit(code)


def _run(arguments: list[str]) -> int:
    failure = _FAILURE_CODES.get(arguments[0] if arguments else "", 2)
    try:
        try:
            with wirevet.make_context("wirevet", arguments) as context:
                code = wirevet.invoke(context)
        except click.exceptions.Exit as exit_:
            code = exit_.exit_code
        sys.stdout.flush()
        return int(code or 0)
    except click.ClickException as error:
        error.show()
    except WirevetError as error:
        print(f"wirevet: {error}", file=sys.stderr)
    except KeyboardInterrupt:
        print("wirevet: interrupted", file=sys.stderr)
        return 130
    except OSError as error:
        # Python would try to flush stdout again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            where = f"{error.filename}: " if error.filename else ""
            print(f"wirevet: {where}{error.strerror or error}", file=sys.stderr)
    except Exception:  # our own bug must not look like a verdict, which exit code 1 is
        sys.excepthook(*sys.exc_info())
    return failure
