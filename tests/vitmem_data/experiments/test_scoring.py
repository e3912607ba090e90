import csv
import json
import shutil
from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from conftest import command, draw
from hypothesis import given
from hypothesis import strategies as st

import vitmem
from vitmem import VitmemError
from vitmem_data.experiments.consistency import Consistency

COLUMNS = "file,mem,hits,responses,false_alarms,new_trials,hit_rate,false_alarm_rate,corrected,dprime"
COUNTS = ["hits", "responses", "false_alarms", "new_trials"]
STUDY_TEST = {"old": "kind=target", "said_old": "key=j"}
z = NormalDist().inv_cdf

# Who pressed at each showing of a continuous stream, in which 0.jpg and 1.jpg come twice.
STREAM = ["0.jpg", "1.jpg", "2.jpg", "0.jpg", "3.jpg", "1.jpg"]
PRESSES = {"p1": [0, 0, 0, 1, 0, 1], "p2": [0, 1, 0, 1, 0, 0], "p3": [0, 0, 1, 1, 0, 0]}
STREAM_COUNTS = {"0.jpg": [3, 3, 0, 3], "1.jpg": [1, 3, 1, 3], "2.jpg": [0, 0, 1, 3], "3.jpg": [0, 0, 0, 3]}


def counts(scored):
    return dict(zip(scored.scores.file, scored.scores[COUNTS].to_numpy().tolist(), strict=True))


def study_test(people=8, images=12, seed=0):
    """Synthetic trials, in which each image is old for half of the people."""
    rng, rows = np.random.default_rng(seed), []
    for person, image in np.ndindex(people, images):
        is_old = (person + image) % 2
        said_old = rng.random() < (0.3 + 0.65 * image / images if is_old else 0.2)
        rows.append((f"p{person}", f"{image}.jpg", ["foil", "target"][is_old], "fj"[said_old], rng.integers(400, 900)))
    return pd.DataFrame(rows, columns=["participant", "image", "kind", "key", "rt"])


def stream():
    rows = [
        (person, number, image, "space" if pressed else None)
        for person, presses in PRESSES.items()
        for number, (image, pressed) in enumerate(zip(STREAM, presses, strict=True))
    ]
    return pd.DataFrame(rows, columns=["participant", "trial", "image", "key"])


def jspsych_records(person):
    """The space bar is " ", no key is null, and other screens have HTML for a stimulus."""
    records = [{"rt": 900, "stimulus": "<p>Press space, if you have\nseen it</p>" * 5000, "response": " "}]
    for image, pressed in zip(STREAM, PRESSES[person], strict=True):
        records.append({"rt": None, "stimulus": '<div style="font-size:60px">+</div>', "response": None})
        records.append({"rt": 512 if pressed else None, "stimulus": image, "response": " " if pressed else None})
    return [record | {"trial_index": number} for number, record in enumerate(records)]


def write_jspsych(path, quoting=csv.QUOTE_ALL):
    records = jspsych_records(path.stem)
    with path.open("w", newline="") as file:
        rows = (["null" if cell is None else cell for cell in record.values()] for record in records)
        csv.writer(file, quoting=quoting).writerows([records[0], *rows])


def write_psychopy(path, person=None):
    """With a byte-order mark, a separator at each line's end, None for no key, and a row for the instructions."""
    lines = [
        "image,trials.thisN,key_resp.keys,key_resp.rt,start.keys,participant,",
        f",,,,return,{person or path.stem},",
    ]
    for number, (image, pressed) in enumerate(zip(STREAM, PRESSES[path.stem], strict=True)):
        answer = f"['space'],[0.5{number}]" if pressed else "None,"
        lines.append(f".\\{image},{number},{answer},,{person or path.stem},")
    path.write_text("\n".join(lines) + "\n", "utf-8-sig")


def test_real_trials_give_what_a_plain_computation_does(data, tmp_path):
    result = command(
        *("score", data / "trials/rocks.csv", "--participant", "subject_id", "--image", "stimulus"),
        *("--where", "task=test_phase", "--old", "item_type=Target", "--said-old", "response=l"),
        *("--out", tmp_path / "scores.csv"),
    )
    assert "1,430 hits in 2,150 old trials, and 1,101 false alarms in 2,150 new ones" in result.stdout
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert ",".join(scores) == COLUMNS and len(scores) == 100
    trials = pd.read_csv(data / "trials/rocks.csv").query("task == 'test_phase'").eval("yes = response == 'l'")
    old, new = (trials[trials.item_type == kind].groupby("stimulus").yes for kind in ("Target", "Foil"))
    assert scores.mem.tolist() == pytest.approx(old.mean().tolist())
    assert scores.corrected.tolist() == pytest.approx((old.mean() - new.mean()).tolist())
    hit, alarm = (((own.sum() + 0.5) / (own.size() + 1)).map(z) for own in (old, new))
    assert scores.dprime.tolist() == pytest.approx((hit - alarm).tolist())
    answers = trials[trials.item_type == "Target"].pivot_table("yes", "subject_id", "stimulus").astype(float)
    halves = (answers.sample(frac=1, random_state=seed) for seed in range(300))
    plain = np.mean([order[:21].mean().corr(order[21:].mean(), "spearman") for order in halves])
    assert float(result.stdout.split("ρ = ")[1][:5]) == pytest.approx(plain, abs=0.015)


@given(st.integers(0, 1000), st.sampled_from(["hit_rate", "corrected", "dprime"]))
def test_every_trial_counts_once_in_any_order(seed, mem):
    trials = study_test(4, 6, seed)
    scored, shuffled = (
        vitmem.score(own, **STUDY_TEST, mem=mem, splits=3) for own in (trials, trials.sample(frac=1, random_state=seed))
    )
    assert scored.scores.equals(shuffled.scores) and scored.consistency == shuffled.consistency
    assert scored.scores.mem.equals(scored.scores[mem])
    assert scored.scores.eval("hits + false_alarms").sum() == (trials.key == "j").sum()
    assert scored.scores.eval("responses + new_trials").sum() == len(trials)


@pytest.mark.parametrize(
    ("correction", "dprime"), [("loglinear", z(4.5 / 5) - z(0.5 / 5)), ("half", z(3.5 / 4) - z(0.5 / 4))]
)
def test_perfect_rates_get_the_named_correction(correction, dprime):
    trials = study_test().assign(key=lambda own: own.kind.map({"target": "j", "foil": "f"}))
    scored = vitmem.score(trials, **STUDY_TEST, correction=correction)
    assert scored.scores.dprime.tolist() == pytest.approx([dprime] * 12) and set(scored.scores.corrected) == {1}
    assert scored.consistency is None


def test_the_participants_that_a_reliability_would_take_give_it():
    assert Consistency(1 / 3, (0, 1), 1000, 20).spearman_brown == pytest.approx(0.5)
    assert Consistency(1 / 3, (0, 1), 1000, 20).more_participants(0.8) == 60
    assert Consistency(0.9, (0, 1), 1000, 20).more_participants(0.8) == 0
    assert Consistency(-0.1, (-1, 1), 1000, 20).more_participants(0.8) is None
    pilot = vitmem.score(study_test(20, 300), **STUDY_TEST, splits=50)
    full = vitmem.score(study_test(20 + pilot.more_participants, 300, seed=1), **STUDY_TEST, splits=50)
    assert full.consistency.spearman_brown == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize(
    ("suffix", "write", "column"),
    [
        (".csv", write_jspsych, "response"),
        (".csv", lambda path: write_jspsych(path, csv.QUOTE_MINIMAL), "response"),
        (".json", lambda path: path.write_text(json.dumps(jspsych_records(path.stem))), "response"),
        (".csv", write_psychopy, "key_resp.keys"),
    ],
)
def test_a_folder_of_continuous_sessions(tmp_path, suffix, write, column):
    for person in PRESSES:
        write(tmp_path / f"{person}{suffix}")
    (tmp_path / "p1.log").write_text("0.1\tEXP\tstarted")
    (tmp_path / "aborted.csv").write_text("start.keys,participant,\nreturn,p4,\n")
    for _ in range(2):  # the second time, beside its own results
        scored = vitmem.score(tmp_path, tmp_path / "scores.csv", said_old=f"{column}=space", continuous=True)
        assert counts(scored) == STREAM_COUNTS and len(scored.participants) == 3
        assert [note for note in scored.notes if "file without" in note and note.endswith("aborted.csv")]
    assert scored.participants.median_rt.notna().all()


def test_repeats_follow_the_trials_numbers_or_a_label():
    trials = stream()
    assert counts(vitmem.score(trials[::-1], said_old="key=space", continuous=True)) == STREAM_COUNTS
    is_repeat = trials.duplicated(["participant", "image"])
    for labels, old in ((is_repeat, "TRUE"), (is_repeat * 1.0, "1"), (is_repeat.map({True: "yes", False: ""}), "yes")):
        assert counts(vitmem.score(trials.assign(again=labels), old=f"again={old}", said_old="key= ")) == STREAM_COUNTS


def test_a_label_on_both_showings_is_no_reason_to_count_misses():
    trials = stream().assign(kind=lambda own: np.where(own.image < "2", "target", "filler"))
    with pytest.raises(VitmemError, match=r"first showings.*--continuous without --old"):
        vitmem.score(trials, old="kind=target", said_old="key=space", continuous=True)


def test_an_image_inside_html_is_found():
    trials = stream().assign(image=lambda own: "<p>Old?</p><img width=300 src='" + own.image + "'>")
    assert counts(vitmem.score(trials, said_old="key=space", continuous=True)) == STREAM_COUNTS


def test_a_session_saved_twice_counts_once_and_a_shared_code_is_asked_about(tmp_path):
    trials = study_test()
    for person, own in trials.groupby("participant"):
        own.to_csv(tmp_path / f"{person}.csv")
    shutil.copy(tmp_path / "p1.csv", tmp_path / "p1 (1).csv")
    trials.to_excel(tmp_path / "merged.xlsx")
    assert counts(vitmem.score(tmp_path, **STUDY_TEST)) == counts(vitmem.score(trials, **STUDY_TEST))

    (folder := tmp_path / "same").mkdir()
    for person in PRESSES:
        write_psychopy(folder / f"{person}.csv", "001")
    options = {"said_old": "key_resp.keys=space", "continuous": True}
    with pytest.raises(VitmemError, match=r"the same participant, 001.*--per-file"):
        vitmem.score(folder, **options)
    with pytest.raises(VitmemError, match="saw an image in two files"):
        vitmem.score(folder, participant="participant", **options)
    assert counts(vitmem.score(folder, per_file=True, **options)) == STREAM_COUNTS


def test_a_lapse_is_no_answer_and_study_rows_are_no_misses():
    test = study_test().assign(phase="test")
    lapsed = test.assign(key=test.key.mask(test.index == 1))
    assert counts(vitmem.score(lapsed, **STUDY_TEST)) == counts(vitmem.score(test.drop(index=1), **STUDY_TEST))
    assert counts(vitmem.score(lapsed, **STUDY_TEST, no_key="new"))["1.jpg"][1] == 4

    study = test[test.kind == "target"].assign(phase="study", key=None)
    one_key = pd.concat([study, test.assign(key=test.key.where(test.key == "j"))])
    with pytest.raises(VitmemError, match=r"study phase.*--where"):
        vitmem.score(one_key, **STUDY_TEST)
    for where in ("phase=test", ["phase!=study"]):
        assert counts(vitmem.score(one_key, **STUDY_TEST, where=where)) == counts(vitmem.score(test, **STUDY_TEST))


def test_only_the_users_rules_exclude_and_each_reason_is_given():
    trials = study_test()
    trials.loc[trials.participant == "p0", "key"] = "j"
    trials.loc[trials.participant.isin(["p0", "p1"]), "rt"] = 100
    fillers = trials[trials.kind == "foil"].groupby("participant").head(1)
    checks = fillers.assign(kind="check", key=np.where(fillers.participant == "p2", "f", "j"))
    both = pd.concat([trials, checks])
    with pytest.raises(VitmemError, match=r"kind=check would count as new.*--vigilance kind=check"):
        vitmem.score(both, **STUDY_TEST)
    options = STUDY_TEST | {"vigilance": "kind=check"}
    assert counts(vitmem.score(both, **options)) == counts(vitmem.score(trials, **STUDY_TEST))
    scored = vitmem.score(both, **options, max_false_alarms=0.9, min_vigilance=0.5, min_rt=200)
    assert scored.participants.excluded.tolist() == [
        "false-alarm rate 1 is above 0.9; median response time 100 is below 200",
        "median response time 100 is below 200",
        "vigilance hit rate 0 is below 0.5",
        *[""] * 5,
    ]
    others = vitmem.score(trials[trials.participant > "p2"], **STUDY_TEST)
    assert counts(scored) == counts(others) and scored.consistency == others.consistency


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"old": None}, r"--old COLUMN=VALUE[\s\S]*kind: foil \(48\), target \(48\)"),
        ({"said_old": None}, r"--said-old COLUMN=VALUE[\s\S]*key: f"),
        ({"old": "kind"}, r"values of kind are foil \(48\), target \(48\).*--old kind=VALUE"),
        ({"said_old": "key=old"}, "No trial has key=old"),
        ({"where": "block=1"}, "no column block"),
        ({"old": None, "continuous": True}, "Nobody saw an image twice"),
        ({"min_rt": 1000}, "exclude every participant"),
        ({"min_vigilance": 0.5}, "Add --vigilance"),
        ({"max_false_alarms": 50}, "a rate from 0 to 1"),
        ({"where": "kind=target", "mem": "dprime"}, "both as old and as new"),
    ],
)
def test_nothing_is_guessed(options, message):
    with pytest.raises(VitmemError, match=message):
        vitmem.score(study_test(), **STUDY_TEST | options)


def test_slips_in_a_table_change_nothing_or_are_named():
    trials = study_test().astype(str)
    slipped = trials.assign(
        kind=trials.kind.mask(trials.index == 1, "Target."), rt=trials.rt.mask(trials.index == 1, "?")
    )
    assert counts(vitmem.score(slipped, **STUDY_TEST)) == counts(vitmem.score(trials, **STUDY_TEST))
    with pytest.raises(VitmemError, match=r"row 3: rt is '\?', which is no number"):
        vitmem.score(slipped, **STUDY_TEST, min_rt=100)
    with pytest.raises(VitmemError, match="row 3: participant is empty"):
        vitmem.score(trials.assign(participant=trials.participant.mask(trials.index == 1)), **STUDY_TEST)


def test_ingest_reads_the_scores_with_their_counts(tmp_path, ws):
    study_test(images=4).to_csv(trials := tmp_path / "trials.csv", sep=";")
    with pytest.raises(VitmemError, match="is an input"):
        vitmem.score(trials, trials, **STUDY_TEST)
    scores = vitmem.score(trials, tmp_path / "scores.csv", **STUDY_TEST).scores
    vitmem.ingest("folder", draw(tmp_path / "photos", range(4)), ws, scores=tmp_path / "scores.csv")
    columns = ["file", "mem", *COUNTS]
    assert vitmem.build(ws).manifest[columns].to_numpy().tolist() == scores[columns].to_numpy().tolist()
