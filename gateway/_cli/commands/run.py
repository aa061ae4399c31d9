"""Defines `gateway run`."""

import contextlib
import sys
from typing import IO, Any

import click

from gateway._cli import progress
from gateway._cli.flags import REQUIRE_TUNED_OPTION, load_options


@click.command()
@click.argument("model")
@click.argument("request", type=click.File("rb"), default="-")
@click.option("--signature", metavar="KEY", help="The signature, if the request names none.")
@click.option(
    "--jsonl",
    is_flag=True,
    help="Read and write one instance a line. Implied by a .jsonl or .ndjson file.",
)
@click.option(
    "--batch-size",
    type=click.IntRange(min=1),
    default=64,
    show_default=True,
    help="The most lines in a call.",
)
@click.option(
    "--assume-independent-rows",
    "is_vouched",
    is_flag=True,
    help="Batch lines even if the graph does not show that none affects another.",
)
@click.option("--warm-up/--no-warm-up", default=True, help="Replay the model's warm-up requests.")
@REQUIRE_TUNED_OPTION
@load_options
def run(
    model: str,
    request: IO[bytes],
    signature: str | None,
    jsonl: bool,
    batch_size: int,
    is_vouched: bool,
    **options: Any,
) -> None:
    """Answer a TensorFlow Serving request, read from REQUEST or standard input.

    It may be a predict, classify or regress request.

    \b
      echo '{"instances": ["a b c"]}' | gateway run tokenizer
    """
    from gateway._api.loading import load
    from gateway._predict import lines, predict

    if sys.stdout is None:
        raise click.ClickException("Standard output is closed. Send it to a file or a pipe.")
    output = sys.stdout.buffer
    with contextlib.ExitStack() as stack:
        loaded = stack.enter_context(load(model, **options))
        if jsonl or str(getattr(request, "name", "")).lower().endswith((".jsonl", ".ndjson")):
            chosen, joining = predict.choose(loaded, signature), lines.Joining.TOGETHER
            if batch_size > 1 and not is_vouched:
                joining = lines.joining_of(loaded, chosen)
            if joining is lines.Joining.QUEUED:  # only a load can turn batching on
                loaded.close()
                options |= {"batching": True, "max_batch_size": batch_size}
                chosen = predict.choose(stack.enter_context(load(model, **options)), signature)
            with progress.of_lines(request, output) as show:
                for done in lines.run(chosen, request, output, batch_size, joining):
                    show(done)
        else:
            output.write(predict.answer(loaded, request, signature))
            output.flush()  # here, where a failure can still be reported
