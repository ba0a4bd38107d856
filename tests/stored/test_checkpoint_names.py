"""A class or field that a release could store in a checkpoint keeps its stored name through any rename."""

from dataclasses import MISSING, fields, is_dataclass

import pytest

import callfront as cf
from callfront.search.checkpoint import Checkpoint
from callfront.search.packing import stored_fields, stored_name

# For each verb, the classes that the first release could store, with their fields. Only ever add to this.
RELEASED = {
    "weights": {
        "Racer": "setup method paid gain limit floor blocks spent finished_share flying",
        "Setup": "method paid gain ceiling orbits serial retired",
    },
    "price": {
        "_Fit": "policies mixtures",
        "TreePolicy": "nodes sources scales",
        "CallNode": "source branches otherwise threshold",
        "OutputNode": "response",
        "TossNode": "branches",
        "VerifyNode": "response accepted rejected",
        "SourceType": "kind replies",
    },
    "schedule": {
        "LongFraction": "",
    },
    "schedule-table": {
        "TableRow": "name oracle rounds schedules policy_bound samplers stopped",
        "Oracle": "pairs tau weights probs",
        "BestSchedules": (
            "status stopped certificate _problem pairs rounds bound geometric equal best_fixed best_permuted "
            "best_mixture lower upper table covers "
        ),
        "Score": "batches tokens_per_step fixed_tv permuted_tv fixed_bounds permuted_bounds",
        "Best": "tv batches tokens_per_step tie_count ties lower upper",
        "Mixture": "lower upper parts",
        "Share": "weight batches tokens_per_step",
        "PolicyBound": (
            "status stopped certificate _problem lower upper pairs rounds policies kl head_error mean_head_errors "
            "kl_budget head_error_budget mean_head_error_budget policy_class covers "
        ),
        "Interval": "lower upper",
        "SamplerScore": "sampler tv in_class tokens_per_step expected_rounds",
        "LongFraction": "",
    },
    "reproduce": {
        "Section": "name title neural rows charts seconds",
        "Row": "what theirs ours interval verdict note",
        "Chart": "title x_label y_label series x_scale y_scale",
        "Series": "name x y style band theirs",
    },
}
JOBS = {
    "weights": lambda **how: cf.weights(cf.generate("random", length=24), **how),
    "price": lambda **how: cf.price(cf.generate("evaluation", worlds=20), verifications=1, calls=1, folds=2, **how),
    "schedule": lambda **how: cf.schedule(cf.Oracle.named("straddling", 4), 2, **how),
    "schedule-table": lambda **how: cf.schedule_table([cf.Oracle.named("straddling", 4)], **how),
    "reproduce": lambda **how: cf.reproduce("figure-5", quick=True, **how),
}


@pytest.mark.parametrize("verb", RELEASED)
def test_every_released_record_can_still_be_built(verb, tmp_path, monkeypatch):
    readable = {}  # The classes that the verb lets its checkpoint build, by their stored names.

    def note_classes(_, part, *__):
        readable.update({stored_name(kind): kind for kind in getattr(part, "classes", ())})

    monkeypatch.setattr(Checkpoint, "keep", note_classes)
    JOBS[verb](threads=1, checkpoint=tmp_path / "saved")
    assert not RELEASED[verb].keys() - readable.keys(), "a renamed class needs STORED_AS"
    for name, released in RELEASED[verb].items():
        if is_dataclass(kind := readable[name]):
            stored = stored_fields(kind)
            assert not set(released.split()) - set(stored.values()), f"a renamed field of {name} needs stored_as"
            required = [one.name for one in fields(kind) if one.init and one.default is one.default_factory is MISSING]
            assert not {stored[one] for one in required} - set(released.split()), (
                f"a new field of {name} needs a default"
            )
