import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import toys
from agent_runtime import AgentRuntimeError, BankError
from agent_runtime.contracts import Optimizer
from agent_runtime.formats import label_files


def said(runtime):
    return [(label.episode, label.label, label.other) for label in runtime.labels.of("walk")]


@pytest.mark.parametrize(("preset", "played"), [("default", 64), ("pairwise", 0)])
@pytest.mark.parametrize("way", ["marks", "comparisons"])
def test_labels_alone_teach_a_task_with_no_reward(unscored, way, preset, played):
    episodes = list(unscored.episodes("walk"))
    middle = np.median([toys.rightward(episode) for episode in episodes])
    for first, second in zip(episodes[::2], episodes[1::2], strict=True):
        assert first.seed == second.seed
        lead = toys.rightward(first) - toys.rightward(second)
        if way == "comparisons":
            unscored.labels.add(first.id, "better" if lead > 0 else "worse" if lead else "tie", second.id)
        else:
            for episode in (first, second):
                unscored.labels.add(episode.id, "good" if toys.rightward(episode) > middle else "bad")
    result = unscored.tune("walk", source="labels", rounds=2, settings={"preset": preset})
    assert (result.promoted, result.before, result.training_episodes) == (False, None, played)
    assert result.reward_model.beats_chance if played else result.reward_model is None
    assert toys.judge_by(unscored, result.blind_trial, toys.rightward).state == "won"
    assert unscored.skill("walk").version == 1
    unscored.save_plot("walk", "curve.svg")
    assert "no reward" in Path("curve.svg").read_text()


def test_suggested_pairs_are_unlabelled_and_teach_a_model_that_predicts_others(unscored):
    episodes = {episode.id: episode for episode in unscored.episodes("walk")}
    assert unscored.labels.check("walk").held_out_accuracy is None
    asked = []
    for _ in range(2):
        for pair in unscored.labels.suggest("walk", 9):
            first, second = (toys.rightward(episodes[number]) for number in pair.values())
            unscored.labels.add(
                label="better" if first > second else "worse" if first < second else "tie", **pair
            )
            asked += pair.values()
    assert len(set(asked)) == 36 and len(unscored.labels.suggest("walk", 9)) == 2
    fit = unscored.labels.check("walk")
    assert fit.labels == 18 and fit.beats_chance and "18 labels" in str(fit)
    with pytest.raises(AgentRuntimeError, match="count"):
        unscored.labels.suggest("walk", 0)


def test_the_optimizer_gets_exactly_the_labelled_pairs(open_toy):
    seen = set()

    class Spy(Optimizer):
        name = "spy"

        def improve(self, this_round):
            ids = np.array([episode.id for episode in this_round.episodes])
            pairs = this_round.preferences
            seen.update(zip(ids[pairs.winners], ids[pairs.losers], strict=True))

    runtime = open_toy(plugins=[toys.plugin_of(optimizers=[Spy])])
    runtime.collect("walk", episodes=9)
    for label in [(1, "good"), (2, "good"), (3, "bad"), (4, "better", 5), (6, "worse", 7), (8, "tie", 9)]:
        runtime.labels.add(*label)
    runtime.tune("walk", source="labels", optimizer="spy")
    assert seen == {(1, 3), (2, 3), (4, 5), (7, 6)}


def test_labels_that_prefer_nothing_are_refused(unscored):
    unscored.labels.add(1, "good")
    unscored.labels.add(2, "tie", 3)
    with pytest.raises(AgentRuntimeError, match="both a good and a bad"):
        unscored.tune("walk", source="labels")


def test_a_new_label_replaces_the_old_and_an_undo_never_hits_another(unscored):
    for label in [(1, "good"), (1, "better", 2), (1, "bad"), (2, "better", 1)]:
        last = unscored.labels.add(*label)
    assert said(unscored) == [(1, "bad", None), (2, "better", 1)]
    unscored.labels.remove(last.id)
    unscored.labels.add(5, "good")
    with pytest.raises(BankError, match="no label"):
        unscored.labels.remove(last.id)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("words.csv", "Episode,Label,Other,Segment Start,other-start,SEGMENT STEPS\n1,better,2,10,20,25\n"),
        (
            "camel.jsonl",
            '{"episode": 1, "label": "better", "other": 2, '
            '"segmentStart": 10, "otherStart": 20, "segmentSteps": 25}',
        ),
    ],
)
def test_segments_stay_segments_however_their_columns_are_spelt(tmp_path, file, text):
    (tmp_path / file).write_text(text)
    assert [entry.sides for entry in label_files.read(tmp_path / file)] == [((1, 10, 25), (2, 20, 25))]


@pytest.mark.parametrize("file", ["labels.csv", "labels.jsonl"])
def test_labels_come_back_from_their_export(unscored, file):
    stored = [unscored.labels.add(*label) for label in [(1, "good"), (2, "worse", 3), (4, "tie", 5)]]
    before = said(unscored)
    assert unscored.labels.export_file("walk", file) == 3
    unscored.labels.remove(stored[0].id)
    assert unscored.labels.import_file("walk", file) == 3
    assert said(unscored) == before


@pytest.mark.parametrize(
    "content",
    [
        b"episode,label,other\n1,good,\n1234,better,3\n",
        b'Mine\r\n\r\nNote;LABEL;Episode;Other\r\ncaf\xe9; Good ;1.0;\r\n;;;\r\n;Better;"1.234";3\r\n;;9;',
        "episode\tlabel\tother\n1\tgood\n1 234\tbetter\t3".encode("utf-16"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    Path("a.csv").write_bytes(content)
    entries = label_files.read(Path("a.csv"))
    assert [(e.episode, e.label, e.other) for e in entries] == [(1, "good", None), (1234, "better", 3)]


def read_labels(content):
    Path("a.csv").write_text(content, newline="")
    return [(entry.episode, entry.label, entry.other) for entry in label_files.read(Path("a.csv"))]


@pytest.mark.parametrize(
    "rows",
    [
        "2;better;3",
        "2\tbetter\t3",
        '"2";"better";"3"',
        '"2;better;3",,',
        "2;better;3,,",
        "2,0;better;3,0",
        "2;better,3",
        "\ufeffOther;Label;Episode\n3;better;2",
        "other,episode,label\n3,2,better",
    ],
)
def test_a_row_need_not_be_separated_as_the_header_is(rows, caplog):
    assert read_labels(f"episode,label,other\n1,good,\n{rows}\n") == [(1, "good", None), (2, "better", 3)]
    assert not caplog.text


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("HEADER\n1,good\n2 good", "line 3: it has no `label` in that column"),
        ("HEADER\n1,good\n2,,good", "line 3: it has no `label` in that column"),
        ("HEADER\n1,good\n2,\n3;god", "line 3, line 4: it has no `label`"),
        ("HEADER\n1,good" + "\n2," * 12, "line 12 and 2 more: it has no `label`"),
        ("HEADER\n1,good\n2;better", "line 3: it is not separated as the header is, and is skipped"),
        ("2,good\nHEADER\n1,good", "line 1: it is above the header"),
        ('HEADER\n1,good,,"odd\n2,good,,3 feet"', "line 3: it is inside a quoted cell"),
        ("HEADER\n1,good,,,2,bad", "line 2: cells beyond the header's are ignored"),
    ],
)
def test_what_is_left_out_is_named(content, warning, caplog):
    assert read_labels(content.replace("HEADER", "episode,label,other,note")) == [(1, "good", None)]
    assert warning in caplog.text


def test_a_json_line_with_no_label_is_named(caplog):
    Path("a.jsonl").write_text('{"episode": 1, "label": null}')
    assert label_files.read(Path("a.jsonl")) == [] and "line 1: it has no `label`" in caplog.text


MARKS = st.tuples(st.integers(1, 5000), st.sampled_from(["good", "bad"]), st.none())
COMPARISONS = st.tuples(
    st.integers(1, 99), st.sampled_from(["better", "worse", "tie"]), st.integers(100, 5000)
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(MARKS | COMPARISONS, max_size=6), st.permutations(range(3)), st.data())
def test_a_typed_table_gives_every_label_or_names_its_line(caplog, labels, order, data):
    def any_of(*choices):
        return data.draw(st.sampled_from(choices))

    def typed(row, separator):
        shape = any_of("{}", '"{}"', " {}")
        case = any_of(str.lower, str.upper, str.title)
        return separator.join(shape.format(case(str(row[column] or ""))) for column in order)

    caplog.clear()
    lines = [*any_of([], ["My labels, week 2", ""]), typed(("episode", "label", "other"), any_of(*",;\t|"))]
    expected = []
    spaced = []
    for label in labels:
        lines += any_of([], [""], [";;"], [" , ,"])
        separator = any_of(*",;\t|")
        if order[0] != 1 and any_of(False, False, True):
            lines.append(" ".join(str(label[column] or "") for column in order))
            spaced.append(len(lines))
        else:
            lines.append(typed(label, separator))
            expected.append(label)
    assert read_labels(any_of("\n", "\r\n", "\r").join(lines)) == expected
    assert [int(number) for number in re.findall(r"line (\d+)", caplog.text)] == spaced


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2,god,,,", "line 3: Unknown label 'god'. Did you mean 'good'"),
        ("2,good;not sure,,,", "line 3: `other` is 'not sure'"),
        ("2,better,,,", "Name a different one"),
        ("2,good,3,,", "marks one episode"),
        ("99,good,,,", "no episode 99"),
        ("1.000,good,,,", "digits only"),
        ("1,bad,,,", "contradicts a.csv, line 2"),
        ("2,good,,7,", "only the bank that they came from"),
        ("2,good,,,run", "is for 'run'"),
        ('2,"good,,,', "quotation marks"),
    ],
)
def test_a_faulty_file_is_refused_whole(unscored, rows, message):
    Path("a.csv").write_text(f"episode,label,other,seed,task\n1,good,,,\n{rows}\n")
    with pytest.raises(AgentRuntimeError, match=message):
        unscored.labels.import_file("walk", "a.csv")
    assert said(unscored) == []


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from([("a.csv", "episode,label,other\n"), ("a.jsonl", '{"episode": 1, "label": ')]),
    st.text('0123456789,;."\n\r\t {}[]goodbetter\0') | st.text(),
)
def test_any_file_gives_labels_or_a_message(start, rest):
    name, opening = start
    Path(name).write_bytes((opening + rest).encode())
    try:
        entries = label_files.read(Path(name))
    except AgentRuntimeError as error:
        assert name in str(error)
    else:
        assert all(entry.episode >= 0 for entry in entries)
