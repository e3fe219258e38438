"""The command line. Each command imports what it needs when it runs, so only `serve` imports Gradio."""

import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from cyclopts import App, Parameter

import embinv
from embinv._util.cache import resumable
from embinv._util.progress import printable
from embinv.cli import audit, evaluate, invert, serve, systems, train

app = App(
    name="embinv",
    help="See what a face template gives away. The bundled embedders are small models of our own, not the paper's.",
    version=embinv.__version__,
    default_parameter=Parameter(consume_multiple=True, negative=()),
)
for command in (
    serve.serve,
    serve.site,
    invert.invert,
    audit.audit,
    audit.embed,
    evaluate.evaluate,
    systems.add,
    systems.samples,
    systems.remove,
):
    app.command(command)
app.command(systems.list_systems, name="list")
app.command(train.app)


def main(arguments: Sequence[str] | None = None) -> None:
    for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):  # so that half-written files are cleared away
        if signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), signal.default_int_handler)
    try:
        command, bound, _ = app.parse_args(arguments, print_error=True, exit_on_error=True)
        keeps_nothing = command in (serve.serve, serve.site, invert.invert)
        with nullcontext() if keeps_nothing else resumable(Path.cwd(), arguments or sys.argv[1:]):
            command(*bound.args, **bound.kwargs)
    except embinv.EmbinvError as error:
        sys.exit(f"embinv: {printable(' '.join(str(error).splitlines()))}")
    except OSError as error:
        sys.exit(f"embinv: {printable(str(error))}")
    except MemoryError:
        sys.exit("embinv: This machine has too little free memory for that. Close other programs, or give fewer rows.")
    except KeyboardInterrupt:
        print(
            "embinv: Interrupted. Nothing is left half-made, and the same command resumes long work.", file=sys.stderr
        )
        sys.exit(130)
