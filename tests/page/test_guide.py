"""The answers in the teachers' guide and the lesson's figures, against each bundled system's results."""

import pytest

import embinv
from embinv.measures.stored import evaluation_of
from embinv.system.registry import current_systems


@pytest.fixture(params=[name for name in current_systems() if name != "dlib"])
def results(request):
    return evaluation_of(embinv.load(request.param))


def rsr(found):
    return found.rsr["0.001"].value


def test_what_is_said_of_the_shuffle(results):
    by_moved = {row.settings["moved"]: rsr(row.attacks[0]) for row in results.by_moved(results.deployed[2])}
    assert by_moved[8] > 0.8 and by_moved[11] > 0.5 > by_moved[14]
    assert rsr(results.deployed[2].attacks[0]) < 0.1
    assert results.deployed[2].gender.value < (0.5 + results.unprotected.gender.value) / 2
    assert results.deployed[3].errors.lowest_fnmr.value > 2 * results.unprotected.errors.lowest_fnmr.value
    assert sum(embinv.PEMIU(128).chances()[:2]) == pytest.approx(7 / 24)


def test_what_is_said_of_the_other_rows(results):
    rows = {row.name: row for row in results.audit.protections[::-1]}

    def fewest_pairs(name):
        return min(one.pairs for found in rows[name].attacks for one in found.by_made_up_pairs if rsr(one) > 0.5)

    assert fewest_pairs("biohash") <= 64 and 2 * fewest_pairs("biohash") <= fewest_pairs("mlp-hash") <= 512
    assert rows["mlp-hash"].errors.lowest_fnmr.value > 2 * rows["biohash"].errors.lowest_fnmr.value
    assert rows["ironmask"].errors.lowest_fnmr.value > 0.5
    for name in ("biohash", "mlp-hash", "iom-grp", "ckks"):
        if rows[name].linking.verdict in ("leaks", "broken"):  # The guide says that this takes a whole database.
            assert rows[name].steps["database"].verdict in ("leaks", "broken")
        assert rows[name].linking_with_keys.verdict in (("leaks", "broken") if name == "mlp-hash" else ("broken",))
        assert rows[name].steps["template"].verdict == "held"
        assert (rows[name].steps["database"].verdict == "held") == (name == "ckks")
    assert (rows["mlp-hash"].linking.verdict, rows["ckks"].linking.verdict) == ("unproven", "held")
    plain, encrypted = results.audit.unprotected, rows["ckks"]
    assert encrypted.errors.lowest_fnmr.value == pytest.approx(plain.errors.lowest_fnmr.value, abs=0.001)
    tried = {(kind, one.tries): rsr(one) for kind in ("scores", "answers") for one in encrypted.attack(kind).by_tries}
    assert tried["scores", 128] > 0.9 and tried["answers", 10] < 0.2 and tried["answers", 100] < tried["scores", 32]
