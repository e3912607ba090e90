import numpy as np
import pytest

from vitmem_data.io.rows import Row
from vitmem_data.sources.library import Example
from vitmem_model.network.head import scores_of
from vitmem_model.training.reference import Reference


def reference(features, scores=None, logits=None):
    scores = np.full(len(features), 0.5) if scores is None else scores
    examples = [Example(Row("", score, group=str(place)), "") for place, score in enumerate(scores)]
    return Reference.of(examples, np.zeros(len(scores)) if logits is None else logits, (0, 1), examples, features)


@pytest.mark.parametrize("count", [5, 20, 60, 300])
def test_ordinary_images_are_rarely_called_unlike_however_few_were_trained_on(count):
    rng = np.random.default_rng(0)
    mixture, called, noticed = rng.normal(size=(12, 200)), [], []
    for _ in range(30):
        features = rng.normal(size=(count + 40, 12)) @ mixture + rng.normal(size=(count + 40, 200))
        own = reference(features[:count])
        called += map(own.is_unlike, features[count:])
        noticed.append(own.is_unlike(rng.normal(size=200) * 20))
    assert np.mean(called) < 0.015 and np.mean(noticed) > (0.9 if count > 5 else 0.5)


def test_intervals_hold_where_many_images_are_recognised_by_all_observers():
    rng = np.random.default_rng(0)
    logits = rng.normal(2, 0.7, 3000)
    scores = rng.binomial(10, scores_of(logits, (0, 1))) / 10
    own = reference(rng.normal(size=(500, 4)), scores[:500], logits[:500])
    low, high = np.transpose([own.interval(logit, (0, 1)) for logit in logits[500:]])
    assert np.mean(scores == 1) > 0.2
    assert np.mean((low <= scores[500:]) & (scores[500:] <= high)) == pytest.approx(0.9, abs=0.03)
