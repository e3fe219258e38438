import errno
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import embinv
from embinv._util.files import home, together
from embinv._util.outputs import write_folder
from embinv.system.manifest import Manifest, writing


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("failing", range(4))
@pytest.mark.parametrize(
    ("fault", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (PermissionError(13, "In use"), embinv.DataError)]
)
def test_files_are_replaced_together_or_not_at_all(failing, fault, raised, tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_text("old")
    rename, calls = Path.rename, iter(range(99))

    def unreliable(path, target):
        if next(calls) == failing:
            raise fault
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", unreliable)
    with pytest.raises(raised), together(tmp_path) as scratch:
        for name in "ab":
            (scratch / name).write_text("new")
    assert contents(tmp_path) == {"a": "old", "b": "old"}


def test_a_full_disk_is_named(tmp_path):
    with pytest.raises(embinv.DataError, match=r"No space left.*free some space"), together(tmp_path):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {}


def test_what_a_killed_process_left_is_cleared_and_a_live_ones_work_is_not():
    script = (
        "import os; from embinv._util.files import *\nwith together(home()) as new: (new / 'x').mkdir(); os._exit(1)"
    )
    with together(home()) as ours:
        subprocess.run([sys.executable, "-c", script])
        assert len(list(home().iterdir())) == 2
        embinv.systems()
        assert list(home().iterdir()) == [ours]


def test_a_report_replaces_its_own_files_and_never_an_edited_or_copied_one(tmp_path):
    report, copy = tmp_path / "report", tmp_path / "copy"
    write_folder(report, {"audit.json": b"1", "references.bib": b"1"}, index="audit.json")
    (report / "references.bib").write_text("mine")
    shutil.copytree(report, copy, ignore=shutil.ignore_patterns(".*"))
    for folder in (report, copy):
        write_folder(folder, {"audit.json": b"2", "references.bib": b"2"}, index="audit.json")
        assert contents(folder).items() >= {"references.bib": "mine", "references-2.bib": "2"}.items()
    assert (contents(report)["audit.json"], contents(copy)["audit.json"]) == ("2", "1")


def test_of_two_commands_that_add_one_name_the_second_fails_and_the_first_keeps_its_system(system, tmp_path):
    def add(title):
        return writing(tmp_path / "ours", system.manifest.model_copy(update={"title": title}), new=True)

    with pytest.raises(embinv.EmbinvError), add("slower"), add("quicker"):
        pass
    with pytest.raises(embinv.EmbinvError, match="just added"), add("later"):
        pass
    assert Manifest.read(tmp_path / "ours").title == "quicker"
