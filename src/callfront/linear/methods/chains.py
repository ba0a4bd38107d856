"""Build a subcode of small support as a chain: its lightest word, the lightest off that word's support, and so on.

Each of these words is a *link*, and is weighed only off the support of the earlier ones.
Each link weighs at least 1/q of the one before (Griesmer's argument), so a link of weight w with r dimensions to
go needs Σ_{i<r} ⌈w/q^i⌉ coordinates. That bounds w, as does the sphere-packing bound, which is stronger at high
rates. Information sets list the words up to that weight. A link must also be the first of the lightest, which lets a
subcode be met about once. For one dimension this is simply a minimum-distance search.
"""

import math

import numpy as np

from callfront.core.fields import Array
from callfront.jit.kernel import kernel, lean
from callfront.linear.elimination import elimination_work
from callfront.linear.methods.information_sets import (
    BLOCK,
    HEAVIEST_MESSAGE,
    LAST_POSITION,
    MOST_SETS,
    add_set,
    choose_sets,
    count_positions,
    fill_scan_work,
    ideal_sets,
    list_words,
    plan_listing,
    set_work,
    workspace,
)
from callfront.linear.methods.shared import DEPTH, SHARE, WHOLE_TREE, load, rank_of_members
from callfront.linear.vectors import (
    Tables,
    U,
    copy,
    entry,
    field_size,
    per_limb,
    plus,
    scalar_of,
    support,
    times,
    weight,
)

# The slots of a node, after its SHARE and its DEPTH, which is its number of links:
#   LIGHTEST  the least weight of the next link
#   PLANNED   the weight for which the listing of next links was planned; 0 until it has begun
#   FIRST     the position of the listing from which to go on
#   SKIP      the sums of that position which are already scanned
#   LAST      the position at which to stop
#   LINKS     from here on, the support of all older links, and then the latest `REMEMBERED` links themselves
LIGHTEST, PLANNED, FIRST, SKIP, LAST, LINKS = range(2, 8)
REMEMBERED = 4
_LARGEST_COSET = 32  # Of the sums with earlier links against which a new one is checked. Fewer only prune less.
_MOST_CHILDREN = 1024  # Limbs of the next links that a node lists before its children are searched.
_NODE_WORK = 500  # Cycles.
_MOST_COSETS = 2**30  # Up to so many, the volumes of the sphere-packing bound fit in 64 bits.


def chain_root(limbs: int) -> Array:
    root = np.zeros((1, LINKS + (REMEMBERED + 1) * limbs), np.int64)
    root[0, SHARE], root[0, LIGHTEST] = WHOLE_TREE, 1
    return root


def chains_needs(q: int, length: int, dimension: int) -> tuple[float, float]:
    """The bytes that a slice allocates, and the cycles of its longest step, which is to set up its information sets."""
    limbs, limb_bytes = ((length + 63) // 64, 8) if q == 2 else (length, 2)
    nodes = 2 * max(BLOCK, _MOST_CHILDREN // limbs) + 2 * BLOCK
    size = MOST_SETS * limbs * dimension * limb_bytes + 8 * limbs * nodes * (REMEMBERED + 2)
    return size, 3 * elimination_work(q, dimension, length)


@lean
def _heaviest_link(q: int, dimensions: int, limit: int) -> int:
    """An upper bound on the minimum distance of a code of so many `dimensions` on `limit` coordinates.

    It is the lower of Griesmer's bound and the sphere-packing bound: a ball of radius ⌊(d − 1) / 2⌋ holds no more
    words than the code has cosets.
    """
    heaviest, cosets = _griesmer_weight(q, dimensions, limit), 1
    for _ in range(limit - dimensions):
        cosets *= q
        if cosets > _MOST_COSETS:
            return heaviest
    for distance in range(3, heaviest + 1):
        punctured = 1 - distance % 2  # An even distance leaves the odd one below it on one coordinate fewer.
        room = cosets // q if punctured else cosets
        shell = volume = 1
        for radius in range(1, (distance + 1) // 2):
            shell = shell * (limit - punctured - radius + 1) // radius * (q - 1)
            volume += shell
            if volume > room:
                return distance - 1
    return heaviest


@lean
def _griesmer_weight(q: int, dimensions: int, limit: int) -> int:
    """The greatest weight of a link after which `dimensions` links in all can fit in `limit` coordinates."""
    low, high = 0, limit - dimensions + 1
    while low < high:
        link = term = (low + high + 1) // 2
        excess = 0
        for _ in range(dimensions):
            if term == 1:
                break
            excess, term = excess + term - 1, (term + q - 1) // q
        low, high = (link, high) if dimensions + excess <= limit else (low, link - 1)
    return low


@kernel
def chains_estimate(q: int, length: int, k: int, dimensions: int, limit: int, pivot_share: float) -> tuple[float, int]:
    """A low estimate of the work, and Griesmer's bound on the weight of a first link.

    It follows only the heaviest links, in the numbers that a random code has. Under symmetries, an information
    set holds at most the share `pivot_share` of some image of each first link. The positions that a checkpoint stores
    for that set's listing depend on the bound, so it must stay Griesmer's.
    """
    limbs = (length + 63) // 64 if q == 2 else length
    scan_work = np.empty(HEAVIEST_MESSAGE + 1)
    first, nodes, total = _griesmer_weight(q, dimensions, limit), 1.0, 0.0
    for depth in range(dimensions):
        heaviest = _heaviest_link(q, dimensions - depth, limit)
        if heaviest < 1 or nodes < 0.1:
            break
        known = scan_work[: min(heaviest, HEAVIEST_MESSAGE) + 1]
        fill_scan_work(q, k, limbs, known)
        each_set = set_work(q, k, limbs)
        _, work = ideal_sets(k, length, heaviest, known, each_set)
        if depth == 0:
            work = min(work, each_set + known[min(int(pivot_share * first), len(known) - 1)])
        total += nodes * (work + _NODE_WORK)
        log_words = math.lgamma(length + 1) - math.lgamma(heaviest + 1) - math.lgamma(length - heaviest + 1)
        log_words += (heaviest - 1) * math.log(q - 1) - (length - k) * math.log(q)
        nodes = min(1e100, nodes * math.exp(min(200.0, log_words)) / (depth + 1))
        length, k, limit = length - heaviest, k - 1, limit - heaviest
    return total, first


@kernel
def search_chains(
    F: Tables,
    code: Array,
    sources: Array,
    subcode_rank: int,
    dual: bool,
    dimensions: int,
    highest_rank: int,
    most_on_pivots: int,
    nodes: Array,
    limit: int,
    work_limit: int,
) -> tuple[Array, Array, int, int]:
    """Return the nodes left, the best witness found, the limit that it leaves, and the work done.

    A `most_on_pivots` from 0 says that, up to symmetry, first links have that weight at most on the code's pivots.
    """
    q, n, zero = field_size(F), sources.shape[1], np.int64(0)
    limbs, rows = code.shape
    space = workspace(code, float(q) ** min(rows, 40))
    scan_work = np.empty((dimensions, HEAVIEST_MESSAGE + 1))
    for depth in range(dimensions):
        fill_scan_work(q, rows - depth, limbs, scan_work[depth])
    children = max(BLOCK, _MOST_CHILDREN // limbs)
    stack = np.empty((len(nodes) + 2 * children + BLOCK + 64, nodes.shape[1]), np.int64)
    size = load(nodes, stack)
    found = np.empty((children + BLOCK, limbs), np.uint64)
    coset = np.empty((_LARGEST_COSET, limbs), np.uint64)
    # unused_before[i] is the mask of the coordinates that were unused before the i-th remembered link.
    links, unused_before = np.empty((REMEMBERED, limbs), np.uint64), np.empty((REMEMBERED + 1, limbs), np.uint64)
    members, scratch = np.empty(n, np.int64), np.empty((len(sources), n), code.dtype)
    vector = np.empty(len(sources), np.uint64)
    witness, witnessed, work = np.empty(n, np.int64), 0, 0

    while size and work < work_limit and size + len(found) + 64 <= len(stack):
        size -= 1
        depth, k = stack[size, DEPTH], rows - stack[size, DEPTH]
        remembered = min(depth, REMEMBERED)
        used = _unpack_links(F, stack[size], remembered, links, unused_before)
        unused, lightest = unused_before[remembered], stack[size, LIGHTEST]
        heaviest = _heaviest_link(q, dimensions - depth, limit - used)
        work += _NODE_WORK // 5
        if used > limit or (depth < dimensions and heaviest < lightest):
            continue
        if depth == dimensions or (dual and depth and len(sources)):
            count = 0
            for j in range(n):
                members[count] = j
                count += (entry(F, unused[j // per_limb(F)], j % per_limb(F)) == 0) == dual
            # On the dual side some smallest witness has independent sources, and so has each part of it.
            needed = count if dual else n - limit
            rank, cost = rank_of_members(F, sources, subcode_rank, members, count, needed, scratch, vector)
            work += cost + 2 * n
            if rank < needed:
                continue
            if depth == dimensions:
                for i in range(count):
                    witness[i] = members[i]
                witnessed, limit = count, n - rank - 1
                if dual or rank >= highest_rank:
                    return stack[:0], witness[:witnessed], limit, work
                continue

        copy(code, zero, rows, space.bases[0])
        work += _NODE_WORK + set_work(q, rows, limbs)
        if add_set(F, space, zero, rows, unused) < k:
            continue  # A lighter word lies within the last link, so another chain reaches this subcode.
        if not stack[size, PLANNED]:
            stack[size, PLANNED], stack[size, FIRST], stack[size, SKIP] = heaviest, 0, 0
            stack[size, LAST] = LAST_POSITION
        sets, listing = choose_sets(F, space, k, unused, n - used, stack[size, PLANNED], scan_work[depth])
        work += (sets - 1) * set_work(q, k, limbs)
        if depth == 0 and 0 <= most_on_pivots <= HEAVIEST_MESSAGE and scan_work[0, most_on_pivots] < listing:
            sets, space.depths[0], listing = 1, min(most_on_pivots, k), scan_work[0, most_on_pivots]
        if listing > 1e6:
            size = _halve(stack, size, count_positions(F, space, sets, k), listing)
        first, last = stack[size, FIRST], stack[size, LAST]
        count, reached, skip, scanned = list_words(
            F, space, sets, k, unused, lightest, heaviest, first, stack[size, SKIP], last, found
        )
        work += scanned * limbs * (3 if q == 2 else 6) // 10 + count * 60 * limbs
        share = stack[size, SHARE]
        if reached < last:  # The stack is full: the rest of the listing waits under these children.
            total = min(last, count_positions(F, space, sets, k))
            share = int(share * ((reached - first) / max(1, total - first)))
            stack[size, SHARE] -= share
            stack[size, FIRST], stack[size, SKIP] = reached, skip
            size += 1
        start, symmetric = size, most_on_pivots >= 0 and depth <= REMEMBERED
        for i in range(count):
            if _is_canonical(F, found[i], links, unused_before, remembered, symmetric, coset):
                _push(F, stack[size], depth, found[i], links, unused_before, remembered)
                size += 1
        for i in range(start, size):
            stack[i, SHARE] = share // (size - start)
    return stack[:size], witness[:witnessed], limit, work


@lean
def _halve(stack: Array, top: int, positions: int, listing: float) -> int:
    """Leave the later halves of a long listing on the stack, until the node at the new top is a short job."""
    stack[top, LAST] = min(stack[top, LAST], positions)
    while (stack[top, LAST] - stack[top, FIRST]) * min(listing / positions, 1e5) > 1e6:
        stack[top, SHARE] //= 2
        for j in range(stack.shape[1]):
            stack[top + 1, j] = stack[top, j]
        stack[top + 1, LAST] = stack[top, FIRST] = (stack[top, FIRST] + stack[top, LAST]) // 2
        stack[top, SKIP] = 0
        top += 1
    return top


@lean
def _unpack_links(F: Tables, node: Array, remembered: int, links: Array, unused_before: Array) -> int:
    """Unpack a node's links, and return the size of their support."""
    limbs, used = links.shape[1], 0
    for limb in range(limbs):
        taken = U(node[LINKS + limb])
        for i in range(remembered):
            unused_before[i, limb], links[i, limb] = ~taken, U(node[LINKS + (i + 1) * limbs + limb])
            taken |= support(F, links[i, limb])
        unused_before[remembered, limb] = ~taken & support(F, ~U(0))
        used += weight(F, taken)
    return used


@lean
def _push(F: Tables, node: Array, depth: int, word: Array, links: Array, unused_before: Array, remembered: int) -> None:
    limbs, forgotten, link = len(word), np.int64(remembered == REMEMBERED), 0
    for limb in range(limbs):
        link += weight(F, word[limb] & unused_before[remembered, limb])
        node[LINKS + limb] = ~unused_before[forgotten, limb] & support(F, ~U(0))
        for i in range(forgotten, remembered):
            node[LINKS + (i - forgotten + 1) * limbs + limb] = links[i, limb]
        node[LINKS + (remembered - forgotten + 1) * limbs + limb] = word[limb]
    node[DEPTH], node[LIGHTEST], node[PLANNED] = depth + 1, (link + field_size(F) - 1) // field_size(F), 0


@lean
def _is_canonical(
    F: Tables, word: Array, links: Array, unused_before: Array, remembered: int, symmetric: bool, coset: Array
) -> bool:
    """Whether each remembered link stays the first of the lightest once `word` joins the subcode.

    With `symmetric` the oldest link stands for its whole orbit, so it need not come first among equals.
    """
    q, limbs, size = field_size(F), len(word), 1
    for limb in range(limbs):
        coset[0, limb] = word[limb]
    for i in range(remembered - 1, -1, -1):
        if size * q > len(coset):
            break
        link = 0
        for limb in range(limbs):
            link += weight(F, links[i, limb] & unused_before[i, limb])
        for element in range(q):
            for j in range(size):
                total = order = 0
                for limb in range(limbs):
                    part = plus(F, coset[j, limb], times(F, scalar_of(F, element), links[i, limb]))
                    coset[element * size + j, limb] = part
                    ours = support(F, part) & unused_before[i, limb]
                    theirs = support(F, links[i, limb]) & unused_before[i, limb]
                    total += weight(F, ours)
                    if ours != theirs:
                        order = -1 if ours < theirs else 1
                if total < link or (total == link and order < 0 and not (symmetric and i == 0)):
                    return False
        size *= q
    return True


@kernel
def light_words(F: Tables, code: Array, length: int, heaviest: int, most: int, most_work: float) -> tuple[Array, bool]:
    """The words of weight up to `heaviest`, one a row and each once up to scale, and whether they are all there."""
    (limbs, k), zero = code.shape, np.int64(0)
    space, unused, sets, work = plan_listing(F, code, length, heaviest)
    found = np.empty((most + BLOCK, limbs), np.uint64)
    last = zero + LAST_POSITION if work <= most_work else zero
    count = list_words(F, space, sets, k, unused, zero + 1, heaviest, zero, zero, last, found)[0]
    return found[:count], bool(last > 0 and count < most)
