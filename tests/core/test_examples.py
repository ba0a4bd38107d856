import numpy as np
import pytest

import callfront as cf


@pytest.mark.parametrize("family", ["portfolio", "evaluation", "zipf", "oracle", "cycle"])
@pytest.mark.parametrize("name", ["example", "example.json"])
def test_the_written_file_holds_the_generated_problem(family, name, command, tmp_path):
    assert command("generate", family, "--out", tmp_path / name).status == 0
    assert cf.load(tmp_path / name).to_json() == cf.generate(family).to_json()


def test_labels_come_from_the_independent_bank_of_their_seed(command, tmp_path):
    command("generate", "labels", "--seed", 3, "--out", tmp_path / "labels.csv")
    bank = cf.generate("independent", target=4, nuisance=2, sources=12, seed=3)
    assert cf.profile(cf.learn(tmp_path / "labels.csv").bank).resolved == cf.profile(bank).resolved


def test_noise_flips_that_share_of_the_labels_and_no_target():
    clean, noisy = (cf.generate("labels", examples=2000, noise=noise) for noise in (0, "1/10"))
    assert np.array_equal(clean.targets, noisy.targets)
    assert np.mean(clean.labels != noisy.labels) == pytest.approx(0.1, abs=0.01)


def test_what_cannot_be_made_is_refused(command):
    assert command("generate", "labels", "--json").refused("CSV")
    assert command("generate", "portfolio", "--worlds", 10**9).refused("limit")
    assert command("generate", "evaluation", "--trials", 10**30).refused("trials", "limit")


def test_the_shell_completes_verbs_and_options(command, monkeypatch):
    monkeypatch.setenv("_CALLFRONT_COMPLETE", "complete_bash")
    for words, expected in (("callfront prof", "profile"), ("callfront plan --verif", "--verifications")):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert command().out.split() == [expected]


def test_a_clustered_bank_has_the_dimension_asked_for(command, tmp_path):
    for dimension in range(3):
        bank = cf.generate("clustered", target=2, nuisance=6, sources=600, dimension=dimension)
        counts = np.unique(bank.sources, axis=0, return_counts=True)[1]
        assert np.count_nonzero(counts > 10) == 2 ** (2 + dimension)  # The rows inside the cluster recur most.
    command("generate", "clustered", "--dimension", 4, "--out", tmp_path / "bank.json")
    assert cf.load(tmp_path / "bank.json").to_json() == cf.generate("independent").to_json()
    assert cf.generate("clustered").to_json() == cf.generate("clustered", dimension=2).to_json()
    assert command("generate", "clustered", "--dimension", 5).refused("dimension is 5", "nuisance has 4")
