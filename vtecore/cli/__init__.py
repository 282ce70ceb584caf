"""The `vtecore` command. Nothing heavy is imported until a command runs."""

import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from vtecore import __version__
from vtecore.cli import flags
from vtecore.cli.terminal import with_flags
from vtecore.inputs.refusal import Refusal
from vtecore.inputs.wording import counted, printable, quoted

INTERRUPTED = 130


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="vtecore", message="%(prog)s %(version)s")
def commands() -> None:
    """Estimate what an average hides, from a CSV, Excel, Parquet, Stata, SPSS, SAS or R file."""


@commands.command(short_help="How much a two-arm treatment's effect varies from unit to unit.")
@flags.apply(flags.VTE, flags.SAMPLING, flags.OUTPUT, flags.READING)
def vte(**options: Any) -> None:
    """Estimate the variance of a two-arm treatment's effect, and its bounds.

    \b
    Example:
      vtecore vte trial.csv --outcome pain --treatment arm --treated drug --covariates age,sex
    """
    if options["at"] and options["given"] is None:
        raise click.UsageError("--at lists values of the --given column, so it needs --given.")
    _analyse("vte" if options["given"] is None else "cvte", options)


@commands.command(short_help="The average marginal effect of a treatment with an instrument.")
@flags.apply(flags.AME, flags.SAMPLING, flags.OUTPUT, flags.READING)
def ame(**options: Any) -> None:
    """Estimate the average marginal effect of a continuous treatment, with an instrument.

    \b
    Example:
      vtecore ame homes.csv --outcome food --treatment spending --instruments wage
    """
    _analyse("ame", options)


@commands.command()
@click.argument("directory", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--student", is_flag=True, help="Leave the solutions out.")
def notebooks(directory: Path, student: bool) -> None:
    """Copy the course into DIR, keeping any file that is already there."""
    from vtecore.course import copy_course

    copied, kept = copy_course(directory, student=student)
    already = f" Kept {counted(len(kept), 'file')} already there." if kept else ""
    click.echo(f"Copied {counted(len(copied), 'file')} to {quoted(directory)}.{already}")


def _analyse(estimator: str, options: dict[str, Any]) -> None:
    if options["overwrite"] and options["report"] is None:
        raise click.UsageError("--overwrite replaces a report, so it needs --report.")
    from vtecore.cli.analysis import analyse

    click.echo(analyse(estimator, options))


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The summaries have Greek letters, which Windows' default for a pipe lacks.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = commands.main(arguments, "vtecore", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "vtecore"
        return _refuse(f"{error.format_message()} See {command} --help.", error.exit_code)
    except click.Abort:
        return _refuse("Interrupted.", INTERRUPTED)
    except ValueError as error:
        said = (error.found, error.remedy) if isinstance(error, Refusal) else (str(error),)
        return _refuse(" ".join(map(with_flags, [*said, *getattr(error, "__notes__", ())])))
    except OSError as error:
        return _refuse(f"{quoted(error.filename)}: {error.strerror}." if error.filename else error)
    except MemoryError:
        return _refuse("Out of memory. Use fewer columns or a random sample of the rows.")
    return int(status or 0)


def _refuse(message: object, status: int = 1) -> int:
    click.echo(f"vtecore: {printable(message)}", err=True)
    return status
