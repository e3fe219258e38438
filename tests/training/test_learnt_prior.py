import numpy as np
import pytest

from embinv.training import learnt_prior
from embinv.vectors import cosine, unit

LENGTH, USED = 48, 24


def crowd(count, seed):
    """People of six kinds, who fill half of the directions."""
    shape = np.random.RandomState(0)
    kinds, axes = 1.5 * shape.standard_normal((6, USED)), np.linalg.qr(shape.standard_normal((LENGTH, USED)))[0]
    random = np.random.RandomState(seed)
    people = kinds[random.randint(6, size=count)] + random.standard_normal((count, USED))
    return unit(people @ axes.T).astype(np.float32), unit(kinds @ axes.T)


@pytest.fixture(scope="module")
def fitted():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learnt_prior, "_WIDTH", 64)
        patch.setattr(learnt_prior, "_EPOCHS", 20)
        return learnt_prior.fit_learnt_prior(crowd(10_000, 1)[0])


def test_its_people_are_of_the_real_kinds_as_a_gaussians_are_not(fitted):
    people, kinds = crowd(300, 2)
    gaussian = learnt_prior.fit_learnt_prior(people)
    real, learnt, plain = ((rows @ kinds.T).max(1).mean() for rows in (people, fitted.draw(300), gaussian.draw(300)))
    assert plain + 0.1 < learnt < real + 0.05


@pytest.mark.parametrize("count", [300, 10_000])
def test_it_gives_away_no_training_face(count, fitted):
    """Its people lie no nearer to one than unseen people do, and it restores those no better than unseen ones."""
    taught, unseen = crowd(count, 1)[0], crowd(1000, 2)[0]
    prior = fitted if count > 300 else learnt_prior.fit_learnt_prior(taught)
    drawn, others = ((rows @ taught.T).max(1) for rows in (prior.draw(1000), unseen))
    assert drawn.mean() < others.mean() + 0.01 and drawn.max() < others.max() + 0.02

    def restored(people):
        noise = unit(np.random.RandomState(3).standard_normal(people.shape))
        return cosine(prior.denoise(unit(people + noise), np.full(len(people), np.pi / 4)), people).mean()

    assert restored(taught[:1000]) < restored(unseen) + 0.015
