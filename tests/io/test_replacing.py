import errno
from pathlib import Path

import pytest

from agentlex.io import replacing


@pytest.fixture
def refuse_moves(tmp_path, monkeypatch):
    """Refuses a number of renames, as Windows does while a file is open."""
    (tmp_path / "new").write_text("new")
    (tmp_path / "old").write_text("old")
    monkeypatch.setattr(replacing, "_RETRY_DELAYS", (0, 0))

    def install(count):
        refusals, move = list(range(count)), Path.move

        def move_or_refuse(source, target):
            if refusals:
                refusals.pop()
                raise PermissionError(errno.EACCES, "Access is denied")
            return move(source, target)

        monkeypatch.setattr(Path, "move", move_or_refuse)

    return install


def test_a_file_that_is_briefly_open_is_replaced(tmp_path, refuse_moves):
    refuse_moves(2)
    replacing.replace_file(tmp_path / "new", tmp_path / "old")
    assert (tmp_path / "old").read_text() == "new"


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, refuse_moves):
    refuse_moves(3)
    with pytest.raises(PermissionError, match="old is read-only, or open in another program"):
        replacing.replace_file(tmp_path / "new", tmp_path / "old")
    assert (tmp_path / "old").read_text() == "old"
