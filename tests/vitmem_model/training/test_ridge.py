import numpy as np
import pytest
import torch

from vitmem_model.network.head import Head
from vitmem_model.training import ridge

SHAPES = [(30, 80, 0), (200, 6, 0), (30, 80, 4096)]  # dual, primal and with a kernel


@pytest.fixture(params=SHAPES)
def features(request, monkeypatch):
    *shape, landmarks = request.param
    monkeypatch.setattr(ridge, "MOST_LANDMARKS", landmarks)
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def fitted(features, targets, penalty, held=None, base=None):
    model = ridge.Ridge(features, targets, np.ones(features.shape[1]), base)
    [fit] = model.fits([penalty], held)
    head = model.head(fit, (0, 1))
    assert head.logits(features) == pytest.approx(model.guesses(fit, slice(None)).numpy(), abs=1e-3)
    return head


def test_it_recovers_its_targets(features):
    targets = features[:, 0] / 2 + 0.5
    assert fitted(features, targets, 1e-3).logits(features) == pytest.approx(targets, abs=0.02)


def test_it_never_sees_the_targets_that_it_holds_out(features):
    held, targets = torch.arange(len(features)) % 5 == 0, features[:, 0]
    one, other = (fitted(features, np.where(held, wrong, targets), 2, held) for wrong in (0, 9))
    assert one.logits(features) == pytest.approx(other.logits(features), abs=1e-5)


def test_a_base_that_is_right_on_another_scale_carries_over_to_new_images(features):
    rng = np.random.default_rng(1)
    base = fitted(others := rng.normal(size=features.shape).astype(np.float32), others[:, 0], 0.1)
    base = base._replace(bias=np.array([base.bias]))
    adapted, new = fitted(features, 3 * base.logits(features) - 1, 4, base=base), others[::-1] + 0.3
    assert adapted.logits(new) == pytest.approx(3 * base.logits(new) - 1, abs=0.01)


def test_a_base_that_is_contrary_is_dropped(features):
    base = Head(-np.eye(features.shape[1], dtype=np.float32)[0], np.zeros(1))
    adapted, alone = fitted(features, features[:, 0], 1, base=base), fitted(features, features[:, 0], 1)
    assert adapted.logits(features) == pytest.approx(alone.logits(features), abs=1e-4)
