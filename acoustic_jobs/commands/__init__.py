"""The command line. Command NAME is the function NAME in the module NAME, imported when called."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from threading import Event
from typing import NoReturn

import typer

from acoustic_jobs.commands.common.output import plain
from acoustic_jobs.errors import BadRecordingError, RunError, SettingsError, without_passwords
from acoustic_jobs.execution.own_process import prepare_for_imports

# In the order of --help.
COMMANDS = {
    "demo": "Simulate a small fleet, and run the nightly flow on it.",
    "init": "Write a first fleet file for an archive of recordings.",
    "check": "Find a fleet file's mistakes, and show what it means.",
    "nightly": "Analyse whatever is new or changed, and rescore.",
    "backfill": "Rebuild bands, baselines and scores from stored spectra.",
    "event": "Record a maintenance event, and backfill what it changes.",
    "status": "Show the worklist: what needs a person, worst first.",
    "report": "Write the HTML report: the fleet, and each machine's evidence.",
    "sql": "Query the lake's views.",
    "views": "Print the SQL that sets up the views in any DuckDB client.",
    "verify": "Check every file of the lake, and name what is lost or damaged.",
    "inspect": "Analyse and draw one recording, with no lake.",
    "verdict": "Record what the technician found, and close an alarm.",
    "calibrate": "Replay history, and set the threshold from its false alarms.",
    "evaluate": "Measure detection by DCASE's AUC and pAUC, on clips or on the lake.",
}

_EXIT_INTERRUPTED = 128 + signal.SIGINT

_HELP = """Hear a machine fail: from archived recordings to named faults.

Try `acoustic-jobs demo`, and `acoustic-jobs COMMAND --help` for examples.
"""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exits 0 when done, 1 when something was left undone, 2 for a bad call or settings, and 130
    after Ctrl-C.
    """
    if arguments is not None:
        _run(list(arguments))
    prepare_for_imports()
    atexit.register(gc.freeze)
    interrupted = _watch_for_ctrl_c()
    try:
        _run(sys.argv[1:])
    except BaseException as error:
        # Libraries turn an interrupt into errors of their own, such as an ImportError.
        if not interrupted.is_set() or (isinstance(error, SystemExit) and not error.code):
            raise
        _fail("Interrupted. Nothing is damaged: run the command again.", _EXIT_INTERRUPTED)


def _watch_for_ctrl_c() -> Event:
    interrupted = Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        # A second Ctrl-C ends the process at once. The lake is safe from that as from any kill.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        raise KeyboardInterrupt

    # A shell starts background jobs with SIGINT ignored.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, interrupt)
    return interrupted


def _run(arguments: list[str]) -> NoReturn:
    try:
        _application(called=arguments[:1])(arguments, prog_name="acoustic-jobs")
    except (SettingsError, BadRecordingError) as error:
        _fail(str(error), 2)
    except RunError as error:
        _fail(str(error), 1)
    except Exception as error:
        from acoustic_jobs.lake.storage.retry import is_store_failure

        if not is_store_failure(error):
            raise
        _fail(f"A file or store failed: {error}", 1)
    sys.exit(0)


def _application(called: list[str]) -> typer.Typer:
    application = typer.Typer(
        help=_HELP,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    application.callback()(_common_options)
    for name, summary in COMMANDS.items():
        command = getattr(import_module(f"{__name__}.{name}"), name) if name in called else _listed
        application.command(name, short_help=summary)(command)
    return application


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("acoustic-jobs"))
        raise typer.Exit


def _common_options(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass


def _listed() -> None:
    """Holds a command's place in the list, without the cost of importing it."""
    raise SettingsError("Put the command first: acoustic-jobs COMMAND [OPTIONS].")


def _fail(message: str, exit_code: int) -> NoReturn:
    print("\n".join(map(plain, without_passwords(message).split("\n"))), file=sys.stderr)
    sys.exit(exit_code)
