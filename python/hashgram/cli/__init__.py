"""The `hashgram` command."""

import os
import signal
import sys
import warnings
from typing import Any, NoReturn

import click

import hashgram
from hashgram.cli import compare, files, lmplz, predict, score, train

INTERRUPTED = 128 + signal.SIGINT
CLOSED_PIPE = 141


class _Terminated(BaseException):
    """SIGTERM. Unwinding, rather than dying, removes half-written files."""


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Caught here, before click would print a blank line or choose another status.
        try:
            result = super().invoke(ctx)
            if sys.stdout:
                sys.stdout.flush()
            return result
        except KeyboardInterrupt as interrupt:
            _say("; ".join(["interrupted", *interrupt.args]))
            os._exit(INTERRUPTED)  # a thread may be stuck on a full pipe
        except _Terminated:
            os._exit(128 + signal.SIGTERM)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(CLOSED_PIPE)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        train.train,
        train.count,
        score.score,
        score.perplexity,
        score.filter_rows,
        predict.predict,
        predict.generate,
        compare.compare,
        files.mix,
        files.prune,
        files.convert,
        files.info,
        files.verify,
        lmplz.lmplz,
    ],
)
@click.version_option(hashgram.__version__, prog_name="hashgram")
def commands() -> None:
    """Train, score and compare n-gram language models. "-" is standard input or output."""


def _say(message: object) -> None:
    click.echo(f"hashgram: {' '.join(str(message).splitlines())}", err=True)


def _fail(message: object, status: int = 1) -> NoReturn:
    _say(message)
    sys.exit(status)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    warnings.showwarning = lambda message, *details, **more: _say(f"warning: {message}")
    try:
        sys.exit(commands.main(prog_name="hashgram", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(f"error: {error.format_message()}", error.exit_code)
    except OSError as error:
        _fail(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except MemoryError:
        _fail("error: out of memory")
    except (ValueError, TypeError, ImportError) as error:
        _fail(f"error: {error}")
