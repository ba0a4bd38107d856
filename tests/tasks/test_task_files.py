import json

import pytest

import callfront as cf

CLEAN = "world,weight,accept:a,accept:B,source:size\n007,2,1,0,0.5\nNA,1.5,1,1,\nx y,1,0,0,12.25\n"


@pytest.fixture
def read(tmp_path):
    def run(text, name="task.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return cf.load(tmp_path / name, **options)

    return run


def test_quotes_after_a_space_are_still_quotes(read):
    assert read('answer, source:s\nx, "b"\ny,b\n').to_json() == read("answer,source:s\nx,b\ny,b\n").to_json()


def test_a_clean_table(read):
    assert read(CLEAN).to_json() == {
        "format": "callfront-task",
        "version": 1,
        "prior": [2, 1.5, 1],
        "worlds": ["007", "NA", "x y"],
        "accept": ["10", "11", "00"],
        "responses": ["a", "B"],
        "sources": {"size": [0.5, None, 12.25]},
        "kinds": {"size": "numeric"},
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n") + ",,,,\n",
        "Results, March\nSource: our own runs\n\n" + CLEAN,
        CLEAN.replace("world,weight,accept:a", '"World",WEIGHT,Accept : a'),
        CLEAN.replace(",2,1,0,", ",2,Pass,FALSE,").replace(",1,1,", ",yes,1.0,"),
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text).to_json() == read(CLEAN).to_json()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("weight", "wieght"), "line 1, column 2: the column 'wieght' is unknown"),
        (CLEAN.replace("accept:B", "acept:B"), "column 4: the column 'acept:B' is unknown"),
        (CLEAN.replace("accept:B", ""), "column 4: the column has no name"),
        (CLEAN.replace("accept:B", "ACCEPT:a"), "line 1, column 4: the name 'ACCEPT:a' is repeated"),
        (CLEAN.replace("NA,1.5", "\nNA,-1"), r"row 2 \(line 4\), column 'weight': the weight is -1"),
        (CLEAN.replace("NA,1.5", "NA,"), r"row 2 \(line 3\), column 'weight': the weight is missing"),
        ("weight,answer\n0,a\n0,b\n", "rows 1 to 2, column 'weight'"),
        (CLEAN.replace("1,0,0,12", "1,0,maybe,12"), r"row 3 \(line 4\), column 'accept:B': the cell is 'maybe'"),
        (CLEAN.replace("1,0,0,12", "1,,0,12"), r"row 3 \(line 4\), column 'accept:a': the cell is missing"),
        (CLEAN.replace(",12.25", ""), "line 4 has 4 cells"),
        (CLEAN.replace("12.25", "12,25"), "line 4 has 6 cells"),
        (CLEAN.replace("NA", '"NA'), "quotation"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        ("answer,weight\na,1\nb,2\nTotal,3\n", r"row 3 \(line 4\) looks like a row of totals"),
        ("answer\tweight\na\t1,200\nb\t7\n", "decimals or thousands"),
        ("answer;weight\na;1.200\nb;7\n", "decimals or thousands"),
        ("world,weight,source:s\na,1,x\n", "line 1: the table has no responses"),
        ("answer,accept:a\nx,1\n", "both answer and accept"),
        ("world,answer\n", "no rows"),
        ("name,label\nx,y\n", "the columns are 'name', 'label'"),
    ],
)
def test_bad_tables_name_the_place(read, text, words):
    with pytest.raises(cf.InputError, match=words):
        read(text)


def test_options_apply_and_unknown_ones_are_refused(read):
    task = read(CLEAN, kinds={"size": "categorical"}, false_accept=0.5)
    assert (task.sources[0].replies, task.false_accept) == (("0.5", None, "12.25"), 0.5)
    with pytest.raises(cf.InputError, match="'field' does not apply to a task"):
        read(CLEAN, field=3)


def test_json_takes_the_keys_of_the_constructor(read):
    data = {"prior": [1, 3], "answers": ["x", "y"], "sources": {"s": [[0.9, 0.1], [0.2, 0.8]]}, "repeat": False}
    assert read(json.dumps(data), "task.json").to_json() == cf.Task(**data).to_json()
    with pytest.raises(cf.InputError, match="'false_acept' is unknown"):
        read(json.dumps(data | {"false_acept": 0.1}), "task.json")


def test_a_question_about_calls_says_when_no_column_is_a_source(tmp_path):
    (path := tmp_path / "table.csv").write_text("size,label\n1,small\n9,large\n")
    bare, whole = cf.load(path, answer="label"), cf.load(path, answer="label", sources="*")
    for result in cf.plan(bare, calls=1), cf.price(bare, success=0.5):
        assert any("--sources" in note for note in result.notes)
    assert not cf.plan(whole, calls=1).notes and not cf.plan(bare, calls=0, verifications=1).notes
