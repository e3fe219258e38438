"""No command loses a file that it did not write, or leaves a face where others can read it."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from embinv._util.outputs import write_folder

QUICK = ("--protection", "cosine-noise", "--out")


@pytest.fixture
def photos(portrait, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in ("collins", "obama"):
        shutil.copy(portrait(name), tmp_path / "photos")
    return tmp_path / "photos"


@pytest.fixture
def data(made_up, tmp_path):
    np.savez(tmp_path / "labelled.npz", x=made_up[0], people=made_up[1])
    np.save(tmp_path / "unlabelled.npy", made_up[0])
    return tmp_path / "labelled.npz", tmp_path / "unlabelled.npy"


def test_a_report_goes_beside_the_users_files_and_replaces_only_its_own(data, cli, tmp_path):
    paper = tmp_path / "paper"
    paper.mkdir()
    for name in ("references.bib", "det.pdf"):
        (paper / name).write_text("mine")
    assert "references-2.bib" in cli("audit", data[0], *QUICK, paper).err
    assert (paper / "det-2.pdf").exists()
    (paper / "audit.tex").write_text("mine")
    cli("audit", data[1], *QUICK, paper)  # With no labels it has no DET curve.
    assert {(paper / name).read_text() for name in ("references.bib", "det.pdf", "audit.tex")} == {"mine"}
    assert sorted(path.name for path in paper.glob("*-2.*")) == ["audit-2.tex", "references-2.bib"]
    assert json.loads((paper / "audit.json").read_text())["data"]["people"] is None


def test_an_audit_spares_the_files_of_an_evaluation_in_its_folder(tmp_path):
    write_folder(tmp_path, {"results.json": b"1", "report.html": b"1"}, index="results.json")
    for plot in ("det.pdf", "attacks.pdf"):
        write_folder(tmp_path, {"audit.json": b"2", "report.html": b"2", plot: b"2"}, index="audit.json")
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [
        "attacks.pdf",
        "audit.json",
        "report.html",
        "results.json",
    ]


def test_no_input_is_replaced_even_if_it_is_named(photos, cli, plugin, tmp_path):
    before = (photos / "obama.jpg").read_bytes()
    (tmp_path / "link.png").hardlink_to(photos / "obama.jpg")
    for out in (photos / "obama.jpg", photos / "../photos/obama.jpg", tmp_path / "link.png", plugin):
        with pytest.raises(SystemExit, match="this command reads"):
            cli("invert", photos, "--plugin", plugin, "--out", out)
    assert (photos / "obama.jpg").read_bytes() == before


def test_a_sheet_with_no_name_replaces_only_a_sheet(photos, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inverted-1.png").write_text("mine")
    for _ in range(2):
        cli("invert", photos, "--seed", 1)
    assert Path("inverted-1.png").read_text() == "mine"
    assert sorted(map(str, Path().glob("*.png"))) == ["inverted-1-2.png", "inverted-1.png"]


@pytest.mark.parametrize("keep", ["", "1"])
def test_faces_stay_in_the_cache_only_if_asked_and_are_their_owners_alone(keep, photos, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("EMBINV_KEEP_CACHE", keep)
    (tmp_path / "cache/crops").mkdir(parents=True)
    (tmp_path / f"cache/crops/{'a' * 20}.npy").touch()  # as an earlier release left it
    cli("embed", photos, "--out", tmp_path / "x.npz")
    kept = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert len(kept) == (3 if keep else 0)
    assert {path.stat().st_mode & 0o777 for path in [tmp_path / "x.npz", *kept]} == {0o600}


def fail(code):
    def failing(*_arguments, **_options):
        raise OSError(code, "No space left on device" if code == errno.ENOSPC else "Input/output error")

    return failing


def test_a_full_cache_costs_no_photo(photos, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("embinv._util.cache.write_bytes", fail(errno.ENOSPC))
    cli("embed", photos, "--out", tmp_path / "x.npz")
    assert len(np.load(tmp_path / "x.npz")["embeddings"]) == 2


def test_a_disk_error_is_never_a_bad_photo(photos, cli, tmp_path, monkeypatch):
    opened = Path.open
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: (fail(errno.EIO) if path.stem == "obama" else opened)(path, *a, **k)
    )
    with pytest.raises(SystemExit, match="Check the disk"):
        cli("embed", photos, "--out", tmp_path / "x.npz")
    assert not (tmp_path / "x.npz").exists()


def test_a_full_disk_under_the_report_is_named(data, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "write_bytes", fail(errno.ENOSPC))
    with pytest.raises(SystemExit, match="No space left"):
        cli("audit", data[0], *QUICK, tmp_path / "report")
    assert not list((tmp_path / "report").iterdir())


def test_a_drawn_key_has_32_bits_and_a_seed_to_search_for_16(portrait, cli):
    def seed(*options):
        return json.loads(cli("invert", portrait(), "--json", *options).out)["seed"]

    assert max(seed("--protection", "biohash", "--attack", "guessed-key") for _ in range(3)) > 2**16
    assert seed("-k", 128, "--attack", "seed-search") < 2**16
