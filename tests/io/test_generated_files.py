import errno
import os
from pathlib import Path

import pytest

from agentlex.errors import AgentlexError, InputError
from agentlex.io.generated_files import find_user_file, stage_files, write_files

FIRST = {"page.html": b"one", "figures/a b.svg": b"one"}
SECOND = dict.fromkeys(FIRST, b"two")


def read_files(directory):
    paths = (path for path in directory.rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def test_untouched_files_are_replaced_even_after_the_directory_moves(tmp_path):
    write_files(tmp_path / "old", FIRST)
    directory = (tmp_path / "old").rename(tmp_path / "new")
    write_files(directory, SECOND)
    assert read_files(directory) == SECOND


@pytest.mark.parametrize("name", FIRST)
@pytest.mark.parametrize("was_generated", [True, False])
def test_a_users_file_stops_every_write(tmp_path, name, was_generated):
    if was_generated:
        write_files(tmp_path, FIRST)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    before = read_files(tmp_path)
    with pytest.raises(InputError, match=r"would be replaced.*another --figure"):
        write_files(tmp_path, SECOND, "--figure")
    assert read_files(tmp_path) == before
    assert find_user_file(tmp_path, FIRST) == tmp_path / name


@pytest.mark.parametrize("create", [Path.mkdir, lambda path: path.symlink_to("missing")])
def test_a_directory_or_link_belongs_to_the_user(tmp_path, create):
    create(tmp_path / "page.html")
    with pytest.raises(InputError, match=r"would be replaced"):
        write_files(tmp_path, FIRST)


def test_an_unrecorded_file_with_the_same_content_is_accepted(tmp_path):
    (tmp_path / "page.html").write_bytes(b"one")
    write_files(tmp_path, FIRST)
    assert read_files(tmp_path) == FIRST


def test_a_full_disk_keeps_the_earlier_files(tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_files(tmp_path, FIRST)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(AgentlexError, match=r"No space left.*Free some space"):
        write_files(tmp_path, SECOND)
    assert read_files(tmp_path) == FIRST
    assert not list(tmp_path.glob(".staging-*"))


def test_an_interrupted_commit_can_be_repeated(tmp_path, monkeypatch):
    def move_figures_only(path, target):
        if path.name == "page.html":
            raise KeyboardInterrupt
        path.replace(target)

    write_files(tmp_path, FIRST)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "move", move_figures_only)
        write_files(tmp_path, SECOND)
    assert find_user_file(tmp_path, FIRST) is None


def test_a_failed_block_leaves_no_directory(tmp_path):
    with pytest.raises(ZeroDivisionError), stage_files(tmp_path / "out") as staging_directory:
        (staging_directory / "page.html").write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())
