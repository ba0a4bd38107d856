"""What each prefix of an order of sources pays and gains."""

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.vectors import Tables, clear_with, gather, per_limb


@lean
def walk(
    F: Tables,
    room: Array,
    image_limbs: int,
    plain: bool,
    order: Array,
    count: int,
    costs: Array,
    spare: Array,
) -> int:
    """Go through the sources in `room`, noting in `costs` what was paid before each gain; return the gains.

    `order` is left holding only the sources that paid or gained.
    """
    paid = gained = 0
    for j in range(count):
        if gained == len(costs):
            break
        coordinate = clear_with(F, room, j, j + 1, count, spare)
        if coordinate >= 0 or plain:
            order[paid + gained] = order[j]
            if 0 <= coordinate < image_limbs * per_limb(F):
                paid += 1
            else:
                costs[gained] = paid
                gained += 1
    return gained


@kernel
def measure(F: Tables, sources: Array, image_limbs: int, plain: bool, order: Array, top: int) -> tuple[Array, Array]:
    room = np.empty((len(sources), len(order)), sources.dtype)
    gather(sources, order, len(order), room)
    costs = np.empty(top, np.int64)
    gained = walk(F, room, image_limbs, plain, order, len(order), costs, np.empty(len(sources), np.uint64))
    return order[: gained + costs[gained - 1] if gained else 0], costs[:gained]
