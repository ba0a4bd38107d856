"""Exhaustive searches of a sparse binary error model for a logical error of at most a given weight.

A logical error is a set of columns that together flip no detector and some observable.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from callfront.certify.findings import Decision, Findings, TooLarge

Column = tuple[tuple[int, ...], int]  # The detectors that an error flips, ascending, and its observables as a bit mask.
_BOUNDARY = -1  # The other end of an edge that flips only one detector.
_MOST_BITS = 2**32  # In the basis of `any_logical`.
_STEPS = 256  # Between two pauses of a search.


def light_logical(columns: Iterable[Column], limit: int, findings: Findings) -> Decision:
    """Yield True if some logical error has at most `limit` columns, where `limit` is at least 1.

    Dropping detectors can only add logical errors. So if each observable is safe with only the detectors of its own
    group, the whole model is safe. Those smaller models are searched first, and are often graphs.
    """
    distinct = list(dict.fromkeys(findings.each(columns)))  # Two equal columns cancel, so no lightest error has both.
    for detectors, observables in _groups(distinct, findings):
        relaxed = {
            (tuple(filter(detectors.__contains__, flipped)), mask & observables): None
            for flipped, mask in findings.each(distinct)
        }
        for found in _search(list(relaxed), limit, findings):
            if found:  # It may flip a dropped detector, so only the whole model can decide.
                yield from _search(distinct, limit, findings)
                return
            yield False


def any_logical(columns: Iterable[Column], findings: Findings) -> bool:
    """Whether there is a logical error of any weight, by Gaussian elimination on the detectors."""
    places: dict[int, int] = {}
    basis: dict[int, tuple[int, int]] = {}  # By the bit length of the syndrome: a syndrome and its observables.
    bits = 0
    for flipped, mask in columns:
        findings.tick()
        syndrome = sum(1 << places.setdefault(detector, len(places)) for detector in findings.each(flipped))
        while pivot := basis.get(syndrome.bit_length()):
            syndrome, mask = syndrome ^ pivot[0], mask ^ pivot[1]
        if syndrome:
            basis[syndrome.bit_length()] = syndrome, mask
            if (bits := bits + syndrome.bit_length() + mask.bit_length()) > _MOST_BITS:
                raise TooLarge
        elif mask:
            return True
    return False


def _groups(columns: list[Column], findings: Findings) -> list[tuple[set[int], int]]:
    """Sets of detectors, each with a mask of observables. Every observable that a column flips is in some mask.

    The rest is a heuristic that aims at the X and Z detectors of a circuit. From the lightest up, a column joins the
    groups of its detectors, unless its part in each group is a column too, as a Y error is an X error and a Z error.
    """
    syndromes = {flipped for flipped, _ in findings.each(columns)}
    group_of = {detector: detector for flipped in findings.each(syndromes) for detector in flipped}
    members = {detector: [detector] for detector in findings.each(group_of)}
    for flipped in findings.each(sorted(syndromes, key=len)):
        parts = defaultdict(list)
        for detector in flipped:
            parts[group_of[detector]].append(detector)
        if len(parts) > 1 and not all(tuple(part) in syndromes for part in parts.values()):
            *smaller, largest = sorted(parts, key=lambda group: len(members[group]))
            for group in smaller:
                group_of.update(dict.fromkeys(members[group], largest))
                members[largest] += members.pop(group)

    masks, uncovered = defaultdict[int, int](int), 0
    for flipped, mask in findings.each(columns):
        uncovered |= mask
        if mask and len(touched := {group_of[detector] for detector in flipped}) == 1:
            masks[touched.pop()] |= mask
    groups: list[tuple[set[int], int]] = []
    for group, mask in masks.items():  # Groups that share an observable are searched together.
        findings.tick()
        detectors, apart = set(members[group]), []
        for others, shared in groups:
            if shared & mask:
                others |= detectors
                detectors, mask = others, mask | shared
            else:
                apart.append((others, shared))
        groups = [*apart, (detectors, mask)]
        uncovered &= ~mask
    return [*groups, (set(group_of), uncovered)] if uncovered else groups


def _search(columns: list[Column], limit: int, findings: Findings) -> Decision:
    if any(mask and not flipped for flipped, mask in findings.each(columns)):
        yield True
    elif degree := max((len(flipped) for flipped, _ in findings.each(columns)), default=0):
        columns = [column for column in findings.each(columns) if column[0]]
        yield from _cycles(columns, limit, findings) if degree <= 2 else _clusters(columns, degree, limit, findings)


def _cycles(columns: list[Column], limit: int, findings: Findings) -> Decision:
    """Columns are the edges of a graph, and a lightest logical error is a cycle.

    A cycle's observables are the sum of those of the closed walks that each of its edges makes with a breadth-first
    tree. If the tree's root is on the cycle, none of these walks is longer than the cycle. Every logical cycle has an
    edge that flips an observable, so one end of each such edge is enough as a root.
    """
    neighbours, roots = defaultdict(list), set()
    for flipped, mask in findings.each(columns):
        one, other = flipped if len(flipped) == 2 else (_BOUNDARY, flipped[0])
        neighbours[one].append((other, mask))
        neighbours[other].append((one, mask))
        if mask:
            roots.add(one)
    finished = set()  # Roots that no light logical cycle passes through.
    for root in sorted(roots):
        tree, queue = {root: (0, 0)}, [root]  # For each vertex: its depth, and the observables of its path.
        for here in findings.each(queue):
            depth, path_mask = tree[here]
            if 2 * depth >= limit:
                break
            for there, mask in neighbours[here]:
                if there in tree:
                    if path_mask ^ mask != tree[there][1] and depth + tree[there][0] < limit:
                        yield True
                elif there not in finished:
                    tree[there] = depth + 1, path_mask ^ mask
                    queue.append(there)
        finished.add(root)
        yield False


def _clusters(columns: list[Column], degree: int, limit: int, findings: Findings) -> Decision:
    """Grow an error from a column that flips an observable, always by a column of a detector that it still flips.

    No part of a lightest logical error leaves every detector unflipped, so a branch ends there. Once a column's branch
    is exhausted, the later branches at that node exclude it. No column flips more than `degree` detectors.
    """
    columns_of, masks_of = defaultdict(list), defaultdict(list)
    for index, (flipped, mask) in enumerate(findings.each(columns)):
        masks_of[flipped].append(mask)
        for detector in flipped:
            columns_of[detector].append(index)
    choices = {detector: len(indices) for detector, indices in findings.each(columns_of.items())}
    excluded, steps = bytearray(len(columns)), 0
    # A node holds its flipped detectors and observables, the columns left to try, and those already tried.
    stack: list[tuple[frozenset[int], int, Iterator[int], list[int]]]
    stack = [(frozenset(), 0, (index for index, (_, mask) in enumerate(columns) if mask), [])]
    while stack:
        syndrome, observables, candidates, tried = stack[-1]
        left = limit - len(stack)  # The columns that may follow the next one.
        for index in candidates:
            if excluded[index]:
                continue
            excluded[index] = True
            tried.append(index)
            if not (steps := steps + 1) % _STEPS:
                yield False
            flipped, mask = columns[index]
            child, mask = syndrome.symmetric_difference(flipped), mask ^ observables
            if not child:
                if mask:
                    yield True
            elif len(child) > degree * left:
                continue
            elif left == 1:  # The last column must flip exactly these detectors.
                if any(last != mask for last in masks_of.get(tuple(sorted(child)), ())):
                    yield True
            else:
                if len(stack) * len(child) > 2**22:
                    raise TooLarge
                stack.append((child, mask, iter(columns_of[min(child, key=choices.__getitem__)]), []))
                break
        else:
            for index in stack.pop()[3]:
                excluded[index] = False
