"""A progress bar on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn


@contextmanager
def show_progress(
    label: str, total: int, completed: int, enabled: bool
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the bar."""
    columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, disable=not enabled, refresh_per_second=4) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total, completed=completed))
