"""The plain method for the price: a memoised recursion over sets of candidate worlds, and a sweep of the rate."""

from functools import cache


def best_at(prior, covers, sources, verifications, interleaved, rate, check=0.0):
    """The cost and success of the policy with the least cost − rate · success.

    Sets of worlds are bit masks. `covers` has one for each response. `sources` pairs each source's cost with the
    masks of its replies, or is None for designed yes/no sources.
    """

    @cache
    def mass(worlds):
        return sum(weight for world, weight in enumerate(prior) if worlds >> world & 1)

    def splits(worlds):
        if sources is None:
            rest = part = worlds & (worlds - 1)
            while part:
                yield 1.0, (part, worlds - part)
                part = (part - 1) & rest
        else:
            for cost, replies in sources:
                parts = [worlds & reply for reply in replies if worlds & reply]
                if len(parts) > 1:
                    yield cost, parts

    @cache
    def best(worlds, left):
        success = max(mass(worlds & cover) for cover in covers)
        least = -rate * success, 0.0, success
        for cover in covers if left else ():
            if worlds & cover:
                _, cost, success = best(worlds & ~cover, left - 1)
                cost, success = cost + check * mass(worlds), success + mass(worlds & cover)
                least = min(least, (cost - rate * success, cost, success))
        for fee, parts in splits(worlds) if interleaved or left == verifications else ():
            cost, success = fee * mass(worlds), 0.0
            for part in parts:
                _, more, solved = best(part, left)
                cost, success = cost + more, success + solved
            least = min(least, (cost - rate * success, cost, success))
        return least

    return best(2 ** len(prior) - 1, verifications)[1:]


def corners(solve, success=None):
    """The corners (cost, success) of the hull; with `success`, only those met on the way to it."""
    low, high = solve(1e-7), solve(1e7)
    found, edges = {low, high}, [(low, high)]
    for low, high in edges:
        if high[1] - low[1] > 1e-12 and (success is None or low[1] < success < high[1]):
            rate = (high[0] - low[0]) / (high[1] - low[1])
            middle = solve(rate)
            if middle[0] - rate * middle[1] < low[0] - rate * low[1] - 1e-11:
                found.add(middle)
                edges += (low, middle), (middle, high)
    return sorted(found, key=lambda corner: corner[1])
