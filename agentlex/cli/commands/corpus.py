"""`agentlex corpus`: CHAT transcripts to scenes and a gold lexicon."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from rich.progress import track

lazy from agentlex.cli.terminal import create_console, escape_control_characters
lazy from agentlex.transcripts.build import build_corpus


def command(
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="SOURCE...", help="CHAT files, directories or zip files."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")],
    speaker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE",
            help="Whose speech to take: a role, a code, or 'others' for all but the child. "
            "May be repeated.",
            show_default="Mother",
        ),
    ] = None,
    lexicon: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own meanings, instead of the English ones."),
    ] = None,
    tags: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own table of tags and their categories."),
    ] = None,
    tier: Annotated[
        str,
        typer.Option(
            metavar="NAME", help="The tier with lemmas and tags, or 'none' for word forms."
        ),
    ] = "mor",
    child_from: Annotated[
        Literal["header", "folder", "file"],
        typer.Option(help="What names the child. A header with no name uses the directory's."),
    ] = "header",
    words_only: Annotated[
        bool,
        typer.Option("--words-only", help="Only list the words, to start a lexicon from."),
    ] = False,
    all_languages: Annotated[
        bool,
        typer.Option("--all-languages", help="Keep words that are marked as another language."),
    ] = False,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The input files' encoding, if not UTF-8.")
    ] = None,
) -> None:
    """Build scenes and a gold lexicon from CHILDES transcripts."""
    error_console = create_console(stderr=True)
    progress = partial(
        track,
        description="Reading",
        console=error_console,
        transient=True,
        disable=not error_console.is_terminal,
    )
    summary = build_corpus(
        sources,
        out,
        speakers=speaker or "Mother",
        lexicon=lexicon,
        tags=tags,
        tier=tier,
        child_from=child_from,
        words_only=words_only,
        all_languages=all_languages,
        encoding=encoding,
        progress=progress,
    )
    typer.echo(escape_control_characters(str(summary)))
