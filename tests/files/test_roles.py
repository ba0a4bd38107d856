import shlex

import pandas as pd
import pytest

import callfront as cf

FOREIGN = pd.DataFrame(
    {
        "Instance ID": ["007", "NA", "x y"],
        "count": [2, 1.5, 1e-12],
        "solver_a": [True, True, False],
        "solver_b": [0.0, 1.0, 0.0],
        "size": [0.12345678901234, None, 12.25],
        "level": [3, 1, 3],
        "notes": ['said "no", twice', "two\nlines [1]", None],
    }
)
ROLES = {"world": "instance id", "weight": "count", "accept": "solver_*", "sources": ["size", "level"]}
CLEAN = cf.Task(
    prior=[2, 1.5, 1e-12],
    worlds=["007", "NA", "x y"],
    accept={"solver_a": [1, 1, 0], "solver_b": [0, 1, 0]},
    sources={"size": [0.12345678901234, None, 12.25], "level": ["3", "1", "3"]},
).to_json()


def test_every_form_gives_the_clean_task(saved, piped, form):
    path = saved(FOREIGN, form)
    assert cf.load(path, **ROLES).to_json() == CLEAN
    assert cf.load(piped(path.read_bytes()), **ROLES).to_json() == CLEAN


def test_headers_give_roles_in_every_form(saved, form):
    names = ["World", "weight", "accept:solver_a", "Accept: solver_b", "source:size", "source:level"]
    assert cf.load(saved(FOREIGN.drop(columns="notes").set_axis(names, axis=1), form)).to_json() == CLEAN


def test_a_second_file_is_joined_by_world_in_every_form(saved, form):
    features = FOREIGN[["Instance ID", "size", "level"]][::-1].reset_index(drop=True)
    features.loc[3] = ["unused", 1.0, 2]
    main = saved(FOREIGN.drop(columns=["size", "level"]).to_csv(index=False), "main.csv")
    assert cf.load(main, **ROLES | {"sources": None}, sources_file=saved(features, form)).to_json() == CLEAN


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("world,s\na,1\n", "f.csv: 1 of 2 worlds have no row here, such as 'b'"),
        ("world,s\na,1\nb,2\na,3\n", r"f.csv: row 3 \(line 4\), column 'world': the world 'a' is also in row 1"),
        ("name,s\na,1\nb,2\n", "f.csv: none of the columns 'name', 's'"),
        ("world,s\nb,0.5\na,high\n", r"f.csv: row 2 \(line 3\), column 's': 'high' is not a finite number"),
    ],
)
def test_faults_of_a_second_file_name_it(saved, second, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(saved("world,answer\na,x\nb,y\n"), sources_file=saved(second, "f.csv"), kinds={"s": "numeric"})


@pytest.mark.parametrize(
    ("roles", "responses", "sources"),
    [
        ({"accept": "a,b", "sources": "*"}, ("a", "b"), ["f1", "f2", "x, y [s]"]),
        ({"accept": ["?"], "sources": "x, y [s]"}, ("a", "b"), ["x, y [s]"]),
        ({"accept": "*", "sources": ["F*", "*[s]"]}, ("a", "b"), ["f1", "f2", "x, y [s]"]),
        ({"answer": "f2"}, ("u", "v"), []),
    ],
)
def test_names_and_patterns(saved, roles, responses, sources):
    task = cf.load(saved('Source: a survey\nworld,a,b,f1,f2,"x, y [s]"\np,1,0,1,u,3\nq,0,1,0,v,4\n'), **roles)
    assert (task.worlds, task.responses, list(task.kinds)) == (("p", "q"), responses, sources)


def test_a_feature_called_weight_is_not_silently_the_prior(saved):
    path = saved("species,weight,height\ncat,4,1\ndog,30,2\n")
    with pytest.raises(cf.InputError, match="'weight' may be a source or the rows' weight"):
        cf.load(path, answer="species", sources="*")
    task = cf.load(path, answer="species", sources="weight,*")
    assert task.weights.tolist() == [1, 1] and list(task.kinds) == ["weight", "height"]
    assert cf.load(path, answer="species", sources="*", weight="weight").weights.tolist() == [4, 30]


def test_a_named_index_is_the_world(saved):
    frame = pd.DataFrame({"accept:a": [1, 0]}, index=["p", "q"])
    for form in ("indexed.csv", "frame.parquet", "book.xlsx"):
        assert cf.load(saved(frame, form)).worlds == ("p", "q")


def test_counts_costs_and_groups_by_header_pattern_and_order(saved):
    rows = "\n1,0,4,2,0.5,2,g\n4,2,4,3,0.25,3,h\n"
    expected = cf.Task(
        passes={"a": [1, 4], "b": [0, 2]},
        trials={"a": [4, 4], "b": [2, 3]},
        cost={"a": [0.5, 0.25], "b": [2, 3]},
        group=["g", "h"],
    ).to_json()
    assert cf.load(saved("passes:a,passes:b,trials:a,trials:b,cost:a,cost:b,group" + rows)).to_json() == expected
    path = saved("a,b,n_a,n_b,a usd,b usd,repo" + rows)
    assert cf.load(path, passes="a,b", trials="n_*", cost="* usd", group="repo").to_json() == expected
    assert cf.load(path, passes="a,b", trials="n_a,n_b", cost="a usd,b usd", group="repo").to_json() == expected
    assert cf.load(path, passes="a,b", trials=8).trials.tolist() == [[8, 8], [8, 8]]
    assert cf.load(path, passes="a,b", trials="n_a").trials.tolist() == [[4, 4], [4, 4]]


def test_scores_and_gaps_need_a_rule(saved):
    path = saved("a;b\n0,5;30\n61;\n2;7\n")
    with pytest.raises(cf.InputError, match=r"row 1 \(line 2\), column 'a'.*--passing"):
        cf.load(path, accept="*")
    with pytest.raises(cf.InputError, match=r"row 2 \(line 3\), column 'b'.*1 of 6 pairs"):
        cf.load(path, accept="*", passing="<=10")
    assert cf.load(path, accept="*", passing="<=10", missing="fail").to_json()["accept"] == ["10", "00", "11"]
    assert cf.load(path, accept="*", passing="<=10", missing="drop").to_json()["accept"] == ["10", "11"]


@pytest.mark.parametrize(
    ("text", "roles", "words"),
    [
        ("id,class\n1,x\n", {"answer": "clas"}, "--answer 'clas' names no column; choose from 'id', 'class'"),
        ("a,b\n1,0\n", {"answer": "a", "accept": "b"}, "both --answer and --accept"),
        ("a,a,b\n1,0,1\n", {"accept": "a"}, "column 2: the name 'a' is repeated"),
        ("a1,a1,b\n1,0,1\n", {"accept": "a*"}, "column 2: the name 'a1' is repeated"),
        ("a,b\n1,0\n", {"answer": "?"}, "are each the answer"),
        ("a,b\n1,0\n", {"accept": "a", "cost": "call=2"}, "go after --costs"),
        ("a,b\n1,0\n", {"accept": "a", "trials": 3}, "trials is given"),
        ("a,b\n1,0\n", {"accept": "a", "missing": "zero"}, "give fail or drop"),
        ("a,b\nok,no\n", {"accept": "a", "passing": "okay"}, "names 'okay', which is no outcome"),
        ("a,b\nok,no\nno,solved\n", {"accept": "a,b", "passing": "Solved, okk"}, "names 'okk', which is no outcome"),
        ("case,response,outcome\np,a,ok\nq,a,solved\n", {"passing": "ok,sovled"}, "names 'sovled'"),
        ("a,b\n3,4\n", {"accept": "a", "passing": ">3"}, "lets no outcome pass"),
        ("a,b\n1,0\n", {"accept": "a", "sheet": "x"}, "no Excel workbook"),
        ('{"answers": [1]}', {"answer": "a"}, "no table"),
        ("passes:a,trials:a\n1,2\n3,2\n", {}, r"row 2 \(line 3\), column 'passes:a': 3 passes in 2 trials"),
        ("passes:a,trials:a\n0.5,2\n", {}, "column 'passes:a'.*whole number"),
        ("passes:a,trials:a\n0,0\n", {}, "no trials, and in all 1 of 1"),
        ("passes:a,passes:b,trials:a\n0,0,1\n", {}, "column 2: the response 'b' has no trials"),
        ("accept:a,cost:a\n1,-2\n", {}, r"row 1 \(line 2\), column 'cost:a': the cost is -2"),
        ("accept:a,cost:a,cost:b\n1,2,3\n", {}, "'cost:b' belongs to no response"),
        ("answer,cost:a\na,2\n", {}, "cost is given"),
    ],
)
def test_bad_roles_are_refused(saved, text, roles, words):
    with pytest.raises(cf.InputError, match=words):
        cf.load(saved(text), **roles)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("id,colour,size,class\n1,red,2,x\n2,blue,2,y\n3,red,3,x\n", "--world id --answer class --sources colour,size"),
        ("a,b,c\n1,0,1\n0,1,0\n", "--accept a,b,c"),
        ("name;it's $x;a,b;big\np;pass;fail;yes\nq;fail;pass;no\n", '--world name --accept "it\'s \\$x" --accept a,b'),
        ("id,s_1,s_2,s_3,s_4,x\np,1,0,1,0,0.5\nq,0,1,0,,2\n", "--accept s_* --sources x --missing drop"),
        ("id,\x1b[2Jrun\np,1\nq,0\n", "--accept ?[2Jrun"),
        (
            "task_id,model,passed,cost_usd,topic,text\n1,a,1,2,u,[\n1,b,0,3,u,]\n2,a,0,2,v,x\n2,b,1,4,v,y\n",
            "--world task_id --response model --outcome passed --cost cost_usd --sources topic",
        ),
        ("wer,was,gut\np,a,1\np,b,0\nq,a,0\nq,b,1\n", "--world wer --response was --outcome gut"),
        ("instance,solver,status\np,a,timeout\np,b,ok\nq,a,ok\n", "--passing ok --missing drop"),
    ],
)
def test_the_error_shows_a_command_that_works(saved, command, text, options):
    refused = command("plan", saved(text, "my runs.csv"), "--calls", 0)
    assert refused.refused("the columns are") and "\x1b" not in refused.err
    shown = shlex.split(refused.err.partition("as in: ")[2])
    assert "\0".join(shlex.split(options.replace("\\$", "$"))) in "\0".join(shown)
    assert shown[0] == "callfront" and command(*shown[1:]).status == 0


def test_run_times_are_suggested_as_outcomes_and_not_as_an_answer(saved, command):
    path = saved("id,size,a,b\np,1,2.5,timeout\nq,9,TO,280\nr,9,timeout,memout\ns,1,7,\n")
    shown = shlex.split(command("plan", path, "--calls", 1).err.partition("as in: callfront")[2])
    assert shown[4:] == shlex.split("--world id --accept a,b --passing <=280.0 --sources size --missing drop")
    assert command(*shown, "--json").json["success"] == pytest.approx(2 / 3)
    assert command("plan", path, "--accept", "a,b", "--calls", 1).refused("'<300' for times")


def test_no_output_replaces_the_second_file(saved, command):
    main, second = saved("world,answer\na,x\nb,y\n"), saved("world,s\na,1\nb,2\n", "f.csv")
    assert command("plan", main, "--sources-file", second, "--calls", 1, "--out", second).refused("would replace")
    assert command("plan", main, "--sources-file", second, "--calls", 1, "--json").json["success"] == 1


@pytest.mark.parametrize(
    "cells", ['"1,200.5"\n7\n0.25', '"1.200,5"\n7\n"0,25"', '"1\xa0200,5"\n7\n"0,25"', "1'200.5\n7\n0.25"]
)
def test_thousands_marks_are_read_where_they_can_mean_one_thing(saved, cells):
    task = cf.load(saved("n\n" + cells), weight="n", sources="n", answer="n")
    assert task.weights.tolist() == task.sources[0].values.tolist() == [1200.5, 7, 0.25]


def test_a_source_that_may_group_thousands_is_refused(saved):
    with pytest.raises(cf.InputError, match=r"row 2 \(line 3\), column 'source:s': the mark in '1.200'"):
        cf.load(saved("answer;source:s\na;950\nb;1.200\n"))


def test_a_star_passes_over_prose_and_identifiers(saved):
    rows = range(40)
    frame = pd.DataFrame({"id": [f"q{i}" for i in rows], "text": [f"Add {i}." for i in rows], "n": rows, "ok": 1})
    assert list(cf.load(saved(frame), accept="ok", sources="*").kinds) == ["n"]
    assert list(cf.load(saved(frame), accept="ok", sources="id").kinds) == ["id"]
    with pytest.raises(cf.InputError, match="'0%' is not a finite number"):
        cf.load(saved(frame.assign(n=[f"{i}%" for i in rows])), accept="ok", sources="*")


def test_two_indexes_do_not_join_tables_that_share_a_column(saved):
    main, second = saved(",id,ok\n0,p,1\n1,q,0\n"), saved(",id,s\n0,q,v\n1,p,u\n", "f.csv")
    with pytest.raises(cf.InputError, match="add --world 'id'"):
        cf.load(main, accept="ok", sources_file=second)
    assert cf.load(main, accept="ok", sources_file=second, world="id").to_json()["sources"] == {"s": ["u", "v"]}
    assert cf.load(main, accept="ok", sources_file=saved(",s\n1,v\n0,u\n", "f.csv")).sources[0].replies == ("u", "v")


def test_a_long_name_is_suggested_as_a_pattern(saved, command):
    long = "solved, as judged by " * 250
    path = saved(f'id,"{long}",b\np,1,0\nq,0,1\n')
    refused = command("plan", path, "--calls", 0).err
    assert len(refused) < 800
    again = command(*shlex.split(refused.partition("as in: callfront")[2]), "--json")
    assert again.json["success"] == 0.5 and again.json["unsolved"] == 0


def test_worlds_that_are_left_out_are_counted(saved, caplog):
    assert len(cf.load(saved("accept:a,accept:b\n1,0\n,1\n0,1\n"), missing="drop")) == 2
    assert len(cf.Task(passes={"a": [1, 1, 1, 1]}, trials={"a": [4, 4, 4, 1]}, least_trials=2)) == 3
    assert caplog.messages == [
        "Left out 1 of 3 worlds, which lack an outcome.",
        "Left out 1 of 4 worlds, which have too few trials.",
    ]


def test_a_star_takes_no_responses_from_the_second_file(saved):
    main, second = saved("world,a,b\np,1,0\nq,0,1\n"), saved("world,s\np,0\nq,1\n", "f.csv")
    task = cf.load(main, accept="*", sources_file=second)
    assert (task.responses, list(task.kinds)) == (("a", "b"), ["s"])
