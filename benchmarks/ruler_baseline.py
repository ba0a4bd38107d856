"""The paper's transformer in plain padded PyTorch, and scoring with one pass for each target."""

import math

import numpy as np
import torch
from torch import nn

from callfront.decoders.binary import as_bits
from callfront.decoders.networks.muon import Muon
from callfront.decoders.networks.training import WEIGHT_DECAY, summed_loss
from callfront.decoders.training_tasks.in_context import Episodes
from callfront.search.driver import Driver


class Padded(nn.Module):
    """PyTorch's own layers, starting from the weights of callfront's `model`."""

    def __init__(self, model):
        super().__init__()
        width = model.head.in_features
        self.embeddings = nn.ModuleList(nn.Embedding(size, width) for size in model.vocabulary_sizes)
        self.blocks = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 4, 4 * width, 0.0, "gelu", batch_first=True, norm_first=True)
            for _ in model.blocks
        )
        self.norm, self.head = nn.LayerNorm(width), nn.Linear(width, model.head.out_features)
        self.load_state_dict(renamed(model.state_dict()))

    def forward(self, sequences):
        x = sum(table(torch.tensor(part)) for table, part in zip(self.embeddings, sequences.features, strict=True))
        mask = nn.Transformer.generate_square_subsequent_mask(x.shape[1])
        for block in self.blocks:
            x = block(x, mask, is_causal=True)
        return self.head(self.norm(x))[torch.tensor(sequences.predicted)]


def renamed(tensors):
    """callfront's weights, or their gradients, under the names that `Padded` gives them."""
    ours = {
        "norm": "norm1",
        "inner_norm": "norm2",
        "mix": "self_attn.out_proj",
        "widen": "linear1",
        "narrow": "linear2",
    }
    theirs = {}
    for name, tensor in tensors.items():
        *block, layer, kind = name.split(".")
        if not name.startswith("blocks"):
            theirs[name] = tensor
        elif layer == "query":
            both = torch.cat((tensor, tensors[name.replace("query", "key_value")]))
            theirs[".".join([*block, f"self_attn.in_proj_{kind}"])] = both
        elif layer != "key_value":
            theirs[".".join([*block, ours[layer], kind])] = tensor
    return theirs


class PaddedTraining:
    """The plain loop, with the batches and the optimisers of a callfront `training` that has not begun."""

    def __init__(self, training, autocast=False):
        self.model, self.task, self.recipe = Padded(training.model), training.task, training.recipe
        rate, weights = self.recipe.learning_rate, dict(self.model.named_parameters())
        blocks = [name for name, weight in weights.items() if name.startswith("blocks") and weight.ndim == 2]
        self.matrices = {name: weights.pop(name) for name in blocks if self.recipe.muon}
        self.adamw = torch.optim.AdamW(weights.values(), rate, weight_decay=WEIGHT_DECAY)
        self.parts = self.parts_of(torch.Tensor.detach)
        self.muon = Muon(self.parts, WEIGHT_DECAY, torch.bfloat16 if autocast else torch.float32)
        self.autocast, self.step = autocast, 0

    def parts_of(self, view):
        """Muon takes the queries' matrix apart from that of the keys and values, and PyTorch keeps them as one."""
        cuts = {name: [len(matrix) // 3] if "in_proj" in name else [] for name, matrix in self.matrices.items()}
        return [part for name, matrix in self.matrices.items() for part in view(matrix).tensor_split(cuts[name])]

    def advance(self):
        batch = self.task.batch(np.random.default_rng([self.recipe.seed, 0, self.step]), self.recipe.batch)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocast):
            logits = self.model(batch.sequences)
        loss = summed_loss(logits.float(), batch) / batch.total_weight
        self.model.zero_grad()
        loss.backward()
        for part, gradient in zip(self.parts, self.parts_of(lambda matrix: matrix.grad), strict=True):
            part.grad = gradient
        decay = (1 + math.cos(math.pi * self.step / self.recipe.steps)) / 2
        self.adamw.param_groups[0]["lr"] = rate = self.recipe.learning_rate * decay
        self.adamw.step()
        self.muon.step(rate, Driver(threads=1))
        self.step += 1
        return loss.item()


@torch.no_grad()
def each_target(model, task, sources, labels):
    """The log-probability of every target after one row of labels, as one batch with a sequence for each."""
    bits = task.packed.bits
    targets = as_bits(np.arange(2**bits), bits)
    episodes = Episodes.given(task.packed, sources, np.tile(labels, (len(targets), 1)), targets)
    odds = task.odds(model(task.sequences(episodes)).reshape(len(targets), bits, -1))
    return nn.functional.logsigmoid(odds * torch.tensor(2 * targets - 1)).sum(dim=1).numpy()


@torch.no_grad()
def each_answer(model, texts, tail):
    """A language model's log-probability of the last `tail` tokens of each text, with a whole pass for each."""
    totals = []
    for text in map(torch.tensor, texts):
        logits = model(text[None], use_cache=False, logits_to_keep=tail + 1).logits[0, :-1]
        totals.append(logits.log_softmax(dim=1)[torch.arange(tail), text[-tail:]].sum().item())
    return totals
