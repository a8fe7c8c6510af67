"""Downloads public data sets into the data directory."""

import io
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from agentlex.errors import AgentlexError, InputError, suggest_name
from agentlex.io import conversions
from agentlex.io.data_files import compute_file_checksum
from agentlex.io.extras import import_data_extra, import_nltk
from agentlex.io.replacing import replace_file
from agentlex.io.sources import (
    GITHUB,
    SOURCES,
    Download,
    Source,
    describe_download,
    get_data_directory,
    get_source_directory,
)
from agentlex.io.tables import write_table

_NLTK_PACKAGES = ["wordnet", "verbnet"]
_TIMEOUT_SECONDS = 60


def find_sources(name: str) -> list[str]:
    """Return the keys in `SOURCES` for `name`: a data set, or the directory that several share."""
    key = "nltk" if name.lower() in _NLTK_PACKAGES else name.lower()
    directories = {each: get_source_directory(each).name for each in SOURCES}
    if keys := [each for each, directory in directories.items() if key in (each, directory)]:
        return keys
    suggestion = suggest_name(name, {*SOURCES, *directories.values()})
    raise InputError(f"There is no data set named {name!r}. {suggestion}")


def format_credit(source: Source) -> str:
    credit = (
        f"{source.contents}.\nSource: {source.origin}\n"
        f"Terms:  {source.terms}.\nCite:   {source.citation}."
    )
    if source.download and not source.download.sha256:
        credit += (
            f"\nNote:   No checksum is known. GitHub serves commit {source.download.commit}; a "
            "mirror's file, or your own, is checked only for its columns."
        )
    return credit


def fetch(name: str, mirror: str | None = None) -> Path:
    """Download a data set into the data directory, if it is absent, and return its directory.

    `responses` stands for each study of people's responses that can be downloaded.
    `mirror` is the URL of a directory that holds the file, or for `nltk` of an NLTK index.
    """
    keys = find_sources(name)
    automatic = [key for key in keys if not SOURCES[key].manual_steps]
    if not automatic:
        raise InputError(describe_manual_steps(keys[0]))
    for key in automatic:
        directory = _fetch_source(key, mirror)
    return directory


def describe_manual_steps(key: str) -> str:
    return f"agentlex cannot download {key} for you. {describe_download(key)}"


def _fetch_source(key: str, mirror: str | None) -> Path:
    source, root = SOURCES[key], get_data_directory().absolute()
    directory = get_source_directory(key).absolute() if source.download else root / "nltk_data"
    if source.file and (root / source.file).is_file():
        return directory
    try:
        directory.parent.mkdir(parents=True, exist_ok=True)
        if source.download:
            _fetch_file(source.download, directory, PurePosixPath(source.file).name, mirror)
        else:
            _fetch_nltk(directory, mirror)
    except OSError as error:
        raise AgentlexError(
            f"Could not write to {directory}: {error.strerror}. Set AGENTLEX_DATA elsewhere."
        ) from None
    return directory


def _fetch_file(download: Download, directory: Path, converted: str, mirror: str | None) -> None:
    pooch = import_data_extra("pooch")
    name = PurePosixPath(download.path).name
    origin = f"{GITHUB}/{download.repository}/{download.commit}/{download.path}"
    url = f"{mirror.rstrip('/')}/{name}" if mirror else origin
    if mirror and not download.sha256 and not mirror.lower().startswith("https://"):
        raise InputError(
            f"mirror {mirror!r} is not an https:// URL, and {name} has no known checksum, so an "
            f"altered file would be accepted. Use https, or put the file into {directory} yourself."
        )
    pooch.get_logger().setLevel("WARNING")
    target = directory / name
    is_cached = target.is_file() and download.sha256 in (None, compute_file_checksum(target))
    # Files enter `directory` only after they are verified and unpacked or converted.
    with TemporaryDirectory(
        prefix=".fetching-", dir=directory.parent, ignore_cleanup_errors=True
    ) as staging:
        try:
            retrieved = pooch.retrieve(
                url,
                download.sha256 and f"sha256:{download.sha256}",
                name,
                directory if is_cached else staging,
                processor=pooch.Untar(extract_dir=staging) if name.endswith(".tgz") else None,
                downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
            )
        except import_data_extra("requests").RequestException as error:
            cause = type(error).__name__
            if error.response is not None:
                cause = f"status {error.response.status_code}"
            raise AgentlexError(
                f"Could not download {url} ({cause}). Try again, or put that file into "
                f"{directory} yourself and repeat this command."
            ) from None
        except ValueError:
            raise AgentlexError(
                f"{url} does not have the SHA-256 checksum {download.sha256}, so it was not kept. "
                "A proxy or a sign-in page may have answered instead."
            ) from None
        if download.converter:
            origin = str(target) if is_cached else url
            _convert_file(download, Path(retrieved), Path(staging, converted), origin)
            # The source has participants' identifiers and other personal columns.
            Path(staging, name).unlink(missing_ok=True)
        directory.mkdir(exist_ok=True)
        for path in Path(staging).iterdir():
            replace_file(path, directory / path.name)


def _convert_file(download: Download, source: Path, target: Path, origin: str) -> None:
    convert: conversions.Converter = getattr(conversions, download.converter)
    try:
        header, first, *rows = convert(source)
    except (InputError, ValueError, LookupError, TypeError, RuntimeError) as error:
        problem = str(error).replace(str(source), source.name)
        raise AgentlexError(
            f"{origin} is not the file that {download.repository} published ({problem:.200}), so "
            "nothing was written. A proxy or a sign-in page may have answered instead."
        ) from None
    write_table(target, list(map(str, header)), [first, *rows])


def _fetch_nltk(directory: Path, mirror: str | None) -> None:
    downloader = import_nltk().downloader.Downloader(mirror, str(directory))
    try:
        downloader.download(
            _NLTK_PACKAGES, quiet=True, raise_on_error=True, print_error_to=io.StringIO()
        )
    except (ValueError, SyntaxError, OSError) as error:  # SyntaxError: the index is not XML
        raise AgentlexError(
            f"NLTK could not download WordNet and VerbNet: {error}. Try again, or put wordnet.zip "
            f"and verbnet.zip from {SOURCES['nltk'].origin} into {directory / 'corpora'}."
        ) from None
