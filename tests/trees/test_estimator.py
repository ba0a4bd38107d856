import numpy as np
import pandas as pd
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
