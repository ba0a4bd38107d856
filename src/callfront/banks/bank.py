"""A linear bank, and the policy that solves for its target from the replies of some sources."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from callfront.banks.noise import read_noise
from callfront.core.documents import PathLike, document, write_json
from callfront.core.errors import InputError, quoted
from callfront.core.fields import Array, field_of
from callfront.core.matrices import read_matrices, stored_rows
from callfront.core.numbers import probability
from callfront.core.results import Json
from callfront.policies.linear import LinearPolicy, read_offsets, stored_offsets


class Bank:
    """A target and sources that are linear in one uniform latent vector.

    For W uniform on GF(q)^d the answer is `target` · W, and calling source j reveals `sources[j]` · W
    (*Verification with Transfer*, Section 3). Each matrix is nested lists, an array, or rows as digit strings;
    `sources` may also map names to rows. `field` defaults to the one that the matrices declare, else 2. `offsets` has a
    constant for each source, which is added to its reply: over GF(2), a 1 marks an inverted source.

    `noise` is the chance of a wrong reply, which is then any other element alike: one chance, or one for each source,
    as a list or by name. With `repeat=False`, asking a source again gives the same reply. The verifier errs afresh each
    time, at the rates `false_accept` and `false_reject`.

    >>> Bank(["1000", "0100"], {"left": "1010", "right": "0110", "mask": "0010"})
    <Bank over GF(2): 2 target rows and 3 sources, of width 4>
    """

    target: Array
    sources: Array

    def __init__(
        self,
        target: Any,
        sources: Any,
        field: int | None = None,
        *,
        offsets: Any = None,
        noise: Any = 0,
        repeat: bool = True,
        false_accept: Any = 0,
        false_reject: Any = 0,
    ) -> None:
        self.names: tuple[str, ...] | None = None
        if isinstance(sources, Mapping):
            self.names, sources = tuple(sources) or None, list(sources.values())
            for name in self.names or ():
                if not isinstance(name, str) or not name:
                    raise InputError(f"a source is named {quoted(name)}; name each with some text")
        labels = {} if self.names is None else {"sources": self.names}
        arithmetic, self.target, self.sources = read_matrices({"target": target, "sources": sources}, field, labels)
        self.field: int = arithmetic.size
        if not self.target.size:
            raise InputError('the target is empty; give at least one row, such as ["1000"]')
        self.offsets = read_offsets(offsets, arithmetic, len(self.sources))
        self.noise = read_noise(noise, self.names or range(len(self.sources)), self.field)
        if not isinstance(repeat, bool | np.bool_):
            raise InputError(f"repeat is {quoted(repeat)}; give true or false")
        self.repeat = bool(repeat)
        self.false_accept = probability("false_accept", false_accept)
        self.false_reject = probability("false_reject", false_reject)

    @property
    def noisy_verifier(self) -> bool:
        return bool(self.false_accept or self.false_reject)

    @property
    def noisy(self) -> bool:
        """Whether any source errs, or the verifier does."""
        return self.noisy_verifier or bool(self.noise.any())

    def name(self, source: int) -> str | int:
        """What a source is called: its name, or its index where it has none."""
        return source if self.names is None else self.names[source]

    def replies(self, latent: Array) -> Array:
        """What every source replies when it does not err, for each row of `latent`.

        >>> Bank(["10"], ["10", "11"], offsets=[1, 0]).replies(np.array([[1, 0]])).tolist()
        [[0, 1]]
        """
        field = field_of(self.field)
        replies = field.product(latent, self.sources.T)
        return field.add(replies, self.offsets).astype(field.dtype) if self.offsets.any() else replies

    def candidates(self, replies: Mapping[Any, Any]) -> Iterator[tuple[int, ...]]:
        """The answers that agree with `replies`, a map from sources' names or indices to what they said, one at a time.

        Replies that no latent vector gives raise `InputError` (*Verification with Transfer*, Appendix M.4).

        >>> list(Bank(["1000", "0100"], ["1010", "0110", "0010"]).candidates({0: 1, 2: 0}))
        [(1, 0), (1, 1)]
        """
        names = [self.name(index) for index in range(len(self.sources))]
        indices = {key: index for index, name in enumerate(names) for key in (index, name)}
        for source in replies:
            if source not in indices:
                raise InputError(f"the bank has no source {quoted(source)}; it has {quoted(names)}")
        policy = linear_policy(self, [indices[source] for source in replies], 0)
        return policy.candidates([policy.element(*item) for item in replies.items()])

    def to_json(self) -> Json:
        target, sources = (stored_rows(rows, field_of(self.field)) for rows in (self.target, self.sources))
        named = sources if self.names is None else dict(zip(self.names, sources, strict=True))
        data = document("bank", field=self.field, target=target, sources=named) | stored_offsets(self.offsets)
        if not self.noisy:  # The file then stays in a version that earlier releases read.
            return data
        rates = self.noise.tolist()
        errors = {"repeat": self.repeat, "false_accept": self.false_accept, "false_reject": self.false_reject}
        return data | {"version": 3, "noise": rates[0] if len(set(rates)) == 1 else rates} | errors

    def save(self, path: PathLike) -> None:
        write_json(path, self.to_json())

    def __repr__(self) -> str:
        return (
            f"<Bank over GF({self.field}): {len(self.target)} target rows and {len(self.sources)} sources, "
            f"of width {self.target.shape[1]}{', with noise' if self.noisy else ''}>"
        )


def guessing_policy(bank: Bank) -> LinearPolicy:
    """The policy that needs no row reduction: output the zero target, which every bank can have."""
    field = field_of(bank.field)
    nothing = np.zeros((0, len(bank.target)), field.dtype)
    return LinearPolicy(field, (), nothing, nothing, nothing[:, :0], 0, bank.offsets[:0])


def linear_policy(bank: Bank, sources: Sequence[int], verifications: int) -> LinearPolicy:
    """The policy that calls `sources` and then verifies candidates. The last possible candidate needs no check."""
    from callfront.linear.algebra import null_space, reduced  # Deferred: importing Numba is slow.

    field, calls = field_of(bank.field), len(sources)
    # A row of this matrix says how the replies and the target change along one latent direction. After reduction,
    # a row with its pivot among the replies is observed, and the other rows change the target unobserved.
    echelon, pivots = reduced(np.concatenate((bank.sources[list(sources)], bank.target)).T, field)
    observed = (pivots >= 0) & (pivots < calls)
    gains = np.zeros((calls, len(bank.target)), field.dtype)
    gains[pivots[observed]] = echelon[observed, calls:]
    free = echelon[pivots >= calls, calls:]
    independent = np.count_nonzero(observed) == calls
    return LinearPolicy(
        field,
        tuple(map(bank.name, sources)),
        gains,
        free,
        np.zeros((0, calls), field.dtype) if independent else null_space(echelon[observed, :calls], field),
        min(verifications, field.size ** len(free) - 1),
        bank.offsets[list(sources)],
    )
