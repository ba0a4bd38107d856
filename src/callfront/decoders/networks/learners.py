"""Which class scores each kind of trained model."""

from callfront.decoders.networks.hardware import device_of
from callfront.decoders.networks.post_training import WeightLearner
from callfront.decoders.networks.scratchpad import ScratchpadLearner
from callfront.decoders.networks.trained import Trained
from callfront.decoders.recipe import Snapshot


def learner_of(snapshot: Snapshot, device: str | None) -> Trained:
    kinds: dict[str, type[Trained]] = {"in-weight": WeightLearner, "scratchpad": ScratchpadLearner}
    return kinds.get(snapshot.recipe.learner, Trained)(snapshot, device_of(device))
