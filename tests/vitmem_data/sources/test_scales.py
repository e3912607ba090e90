import pandas as pd
import pytest
from conftest import draw

import vitmem
from vitmem import VitmemError
from vitmem_data.io.rows import one_scale, read_scores

RATES = [0.5 + number / 100 for number in range(40)]


def table(scores, header="mem"):
    return pd.DataFrame({"file": [f"{number}.jpg" for number in range(len(scores))], header: scores})


@pytest.mark.parametrize(
    ("scores", "options", "scale"),
    [
        (table(RATES), {}, ""),
        (table(RATES, "Hit rate"), {}, "hit-rate"),
        (table([100 * rate for rate in RATES], "Hit rate (%)"), {}, "percent"),
        (table([100 * rate for rate in RATES]), {}, "unnamed"),
        (table([-0.05, *RATES]), {}, "unnamed"),
        (table(RATES, "CR"), {"column": "CR"}, "corrected"),
        (table([2.1, *RATES]), {"scale": "D'"}, "dprime"),
        (table(RATES), {"scale": "My  Rating"}, "my rating"),
        (table(RATES).assign(mem_scale="dprime"), {}, "dprime"),
        (table(RATES).assign(mem_scale="hit-rate", dprime=2), {"column": "dprime"}, "dprime"),
    ],
)
def test_the_scale_of_a_table(scores, options, scale):
    assert one_scale(read_scores(scores, **options), scores) == scale


@pytest.mark.parametrize(("wrong", "scale"), [(75, None), (-99, None), (-1, None), (1.2, None), (-0.1, "hit-rate")])
def test_a_typing_error_is_no_scale(wrong, scale):
    with pytest.raises(VitmemError, match=f"row 42: mem is {wrong}, outside 0 to 1"):
        read_scores(table([*RATES, wrong]), scale=scale)


def test_predictions_may_stray_beyond_their_scale():
    assert vitmem.evaluate(table([*RATES[:-1], 1.02]), table(RATES))["mse"] == pytest.approx(0.13**2 / 40)
    assert vitmem.evaluate(table([100 * rate for rate in RATES]), table(RATES))["mse"] is None


def test_a_named_scale_outlasts_an_edit_and_a_build_says_that_scales_differ(tmp_path, ws):
    rates, others = table(RATES[:12]), table(RATES[:12]).assign(file=[f"{number}.jpg" for number in range(20, 32)])
    others.to_csv(path := tmp_path / "others.csv", index=False)
    vitmem.ingest("folder", draw(tmp_path / "rates", range(12)), ws, scores=rates)
    assert vitmem.ingest("folder", draw(tmp_path / "others", range(20, 32)), ws, scores=path, scale="dprime").scale
    others.assign(mem=others.mem / 2).to_csv(path, index=False)
    built = vitmem.build(ws)
    assert built.manifest.mem_scale.fillna("").tolist() == ["dprime"] * 12 + [""] * 12
    assert any("different scales" in note for note in built.notes)
    with pytest.raises(VitmemError, match="different scales"):
        vitmem.train(ws / "splits/train.csv", tmp_path / "run", workspace=ws, preset="quick")


def test_memcats_corrected_score_can_be_chosen(data, ws):
    assert vitmem.ingest("memcat", data / "memcat", ws, scale="corrected").scale == "corrected"
    assert vitmem.ingest("memcat", data / "memcat", ws).scale == "corrected"
    assert vitmem.ingest("memcat", data / "memcat", ws, scale="hit-rate").scale == ""
    with pytest.raises(VitmemError, match="hit-rate or corrected"):
        vitmem.ingest("memcat", data / "memcat", ws, scale="dprime")
