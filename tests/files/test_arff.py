import gzip

import pytest

import callfront as cf

WEATHER = """% Whether to play.
@RELATION\tweather

@attribute outlook {sunny, 'light rain'}
@ATTRIBUTE\t'air temperature'\tINTEGER [0, 100]
@attribute weight real
@attribute floor{1,2,3}
@attribute day date 'yyyy-MM-dd'
@attribute note string
@attribute play {'yes','no'}

@data
sunny,85,1,1,2020-01-01,'hot, dry',no
% A comment among the rows.
'light rain',70.5,2,3,2020-01-02,?,yes
?,?,2,3,2020-01-03,calm,yes
"""
SOURCES = {"outlook": ["sunny", "light rain", None], "air temperature": [85, 70.5, None], "weight": [1, 2, 2]}
KINDS = {"outlook": "categorical", "air temperature": "numeric", "weight": "numeric", "floor": "categorical"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("weather.arff", WEATHER.encode()),
        ("weather.txt", b"\xef\xbb\xbf" + WEATHER.replace("\n", "\r\n").encode()),
        ("weather.ARFF.gz", gzip.compress(WEATHER.encode())),
    ],
)
def test_the_last_attribute_is_the_answer_and_each_source_has_its_declared_kind(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    expected = cf.Task(answers=["no", "yes", "yes"], sources=SOURCES | {"floor": ["1", "3", "3"]}, kinds=KINDS)
    assert cf.load(tmp_path / name).to_json() == expected.to_json()


def test_plain_rows_are_read_as_those_that_need_the_full_parser(saved):
    plain = WEATHER.replace("'hot, dry'", "hot").replace(",1,1,", " , 1,\t1,")
    assert cf.load(saved(plain, "plain.arff")).to_json() == cf.load(saved(WEATHER, "weather.arff")).to_json()
    for old, new in (("sunny,85", "foggy,85"), ("85", "hot"), ("hot,no", "no"), ("hot,no", "hot,no,no")):
        with pytest.raises(cf.InputError, match="line 13 is not valid ARFF"):
            cf.load(saved(plain.replace(old, new), "plain.arff"))


def test_options_name_other_roles_and_kinds(saved):
    path = saved(WEATHER, "weather.arff")
    task = cf.load(path, answer="floor", weight="weight", kinds={"Air Temperature": "categorical"})
    assert task.weights.tolist() == [1, 2, 2]
    assert task.kinds == dict.fromkeys(("outlook", "air temperature", "play"), "categorical")
    assert cf.load(path, sources="outlook").weights.tolist() == [1, 1, 1]


def test_sparse_rows_leave_out_zeros_and_first_values(saved, command):
    text = "@relation r\n@attribute class {a,b}\n@attribute x numeric\n@data\n{1 2}\n{0 b}\n"
    assert cf.load(saved(text, "sparse.arff")).to_json()["sources"] == {"x": [2, 0]}
    assert command("plan", saved(text, "sparse.arff"), "--calls", 1, "--json").json["success"] == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("sunny,85", "foggy,85", "line 13 .* not among those"),
        ("85", "hot", "line 13 .* no number"),
        ("dry',no", "dry',no,{3}", "line 13 is not valid ARFF"),
        ("note string", "note relational", "line 9 .* the type"),
        ("@data\n", "", "line 12 .* @data"),
        ("calm,yes", "calm,?", "row 3, column 'play'"),
        ("{'yes','no'}", "string", "is not nominal"),
    ],
)
def test_a_fault_is_named(saved, old, new, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(saved(WEATHER.replace(old, new), "weather.arff"))
