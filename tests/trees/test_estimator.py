import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import parametrize_with_checks

import callfront as cf


@parametrize_with_checks([cf.PlanClassifier()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_frame_of_text_numbers_and_gaps():
    frame = pd.DataFrame({"colour": ["red", "red", "green", None, "red"], "size": [1.5, 7.5, 7.5, 1.5, np.nan]})
    fruit = ["cherry", "apple", "lime", "plum", "apple"]
    model = cf.PlanClassifier(calls=2).fit(frame, fruit)
    assert model.predict(frame).tolist() == fruit
    assert model.predict(pd.DataFrame({"colour": ["blue"], "size": [7.5]})).tolist() == ["apple"]


def test_lists_start_with_the_prediction():
    X, y = [[0]] * 3 + [[1]] * 3, list("aabccd")
    model = cf.PlanClassifier(calls=1, verifications=1).fit(X, y)
    assert model.predict_lists([[1], [0]]) == [["c", "d"], ["a", "b"]]
    assert model.predict([[1], [0]]).tolist() == ["c", "a"]


def test_letter_case_is_passed_to_the_task():
    X, y = [["red"], ["Red"], ["Red"]], ["a", "b", "b"]
    assert cf.PlanClassifier(calls=1, letter_case="keep").fit(X, y).predict(X).tolist() == y
    assert cf.PlanClassifier(calls=1, letter_case="merge").fit(X, y).predict(X).tolist() == ["b"] * 3


@pytest.mark.parametrize("table", [np.array, list, pd.DataFrame, lambda X: pd.DataFrame(X, dtype="Int64")])
def test_a_column_of_a_few_integers_is_numeric(table):
    model = cf.PlanClassifier(calls=1).fit(table([[1], [2], [3]]), list("aba"))
    assert model.plan_.success == pytest.approx(2 / 3)


def test_types_and_kinds_say_which_columns_are_categories():
    frame, y = pd.DataFrame({"code": [1, 2, 3]}), list("aba")
    assert cf.PlanClassifier(calls=1).fit(frame.astype("category"), y).plan_.success == 1
    assert cf.PlanClassifier(calls=1, kinds={"Code": "categorical"}).fit(frame, y).plan_.success == 1
    assert cf.PlanClassifier(calls=1).fit([[1, "t"], [2, "t"], [3, "t"]], y).plan_.success == pytest.approx(2 / 3)


def test_probabilities_are_the_weighted_shares_in_each_leaf():
    X, y = [["p"], ["p"], ["q"], ["r"], ["r"]], list("abaab")
    model = cf.PlanClassifier(calls=1).fit(X, y, sample_weight=[3, 1, 1, 1, 4])
    expected = [[0.75, 0.25], [1, 0], [0.2, 0.8], [0.5, 0.5]]
    rows = [["p"], ["q"], ["r"], ["unseen"]]
    assert model.predict_proba(rows) == pytest.approx(np.array(expected))
    assert model.classes_[model.predict_proba(rows).argmax(axis=1)].tolist() == model.predict(rows).tolist()
    assert model.n_leaves_ == 3


def test_class_weights_multiply_the_rows():
    X, y = [[0]] * 4 + [[1]] * 6, list("aaab" + "aaaaaa")
    assert cf.PlanClassifier(calls=1).fit(X, y).predict([[0], [1]]).tolist() == ["a", "a"]
    assert cf.PlanClassifier(calls=1, class_weight="balanced").fit(X, y).predict([[0], [1]]).tolist() == ["b", "a"]
    model = cf.PlanClassifier(calls=1, class_weight={"b": 7}).fit(X, y)
    assert model.predict_proba([[0]])[0] == pytest.approx([0.3, 0.7])


@pytest.mark.parametrize(("least", "success"), [(1, 1), (3, 0.9), (0.25, 0.9), (6, 0.8), (50, 0.8)])
def test_a_leaf_holds_enough_rows(least, success):
    model = cf.PlanClassifier(calls=2, min_samples_leaf=least).fit(np.arange(10)[:, None], list("bbaaaaaaaa"))
    assert model.plan_.success == pytest.approx(success)


def test_a_leaf_holds_enough_weight():
    X, y, weights = np.arange(5)[:, None], list("bbaaa"), [1, 1, 6, 6, 6]
    fits = [cf.PlanClassifier(min_weight_fraction_leaf=share).fit(X, y, weights) for share in (0.1, 0.11)]
    assert [model.n_leaves_ for model in fits] == [2, 1]


def test_the_tree_as_text_and_as_a_figure():
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = cf.PlanClassifier(calls=1).fit(X[["petal width (cm)"]][:100], y[:100])
    assert model.export_text() == "call petal width (cm)\n├─ ≤ 0.8: answer 0\n└─ > 0.8: answer 1"
    assert "answer 1" in [text.get_text() for text in model.plot(Figure().add_subplot()).texts]


@pytest.mark.parametrize(("penalty", "leaves"), [(0, 3), (0.09, 3), (0.11, 2), (0.31, 1)])
def test_a_leaf_must_gain_its_penalty(penalty, leaves):
    model = cf.PlanClassifier(calls=2, leaf_penalty=penalty).fit(np.arange(10)[:, None], list("bbbaaaaaab"))
    assert model.n_leaves_ == leaves
