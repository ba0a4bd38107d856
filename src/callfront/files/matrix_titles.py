"""What the words around a matrix say about it: the role of its rows, its field, and the field's polynomial.

Every format hands its words here as *labels*, nearest to the entries first: titles, comments, the commands of a pasted
session, a variable's or an array's name, and last the file's name. So one rule holds for all formats.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from callfront.codes.families.polynomials import terms_of
from callfront.core.errors import InputError, quoted
from callfront.core.fields import CONWAY, Array, Field, field_of
from callfront.core.matrices import Matrix, agreed_field

EXPORT = "export it as rows of integers, as numpy.savetxt(path, matrix, fmt='%d') does"
# Of GAP, Sage, Python, IPython, Magma, MATLAB, Octave and Julia. A row that was quoted with > is no command.
PROMPT = re.compile(r"(?:gap>|sage:|octave[\w.:-]*>|julia>|(?:in |out)\[[0-9]+\]:|>{2,3}|>(?= *[a-z]|$)) *")

_CHECKS = re.compile(
    r"(?:check|control|parity)[ _-]?mat|parity[ _-]?check(?![ _-]?(?:code|poly|bit))|(?<![a-z])(?:pcm|pchk)(?![a-z])"
    r"|\bmatrix,? h\b|\bh[ _-]?mat|^h[xz]?(?: \(| of | for )"
    r"|^(?:hamm|cycl)gen\(|(?:hamming|rep|ring)_code\([0-9]+\)\.to"  # These return checks, in MATLAB and in ldpc.
)
_GENERATOR = re.compile(
    r"(?<!number )generator(?![ _-]?poly)|generating matrix|gen[ _-]?mat|\bmatrix,? g\b|^g(?: \(| of | for )"
)
_CHECKS_VARIABLE = re.compile(r"h[xz]?[0-9]*(?:_\w+)?|\w+_h[xz]?|check|(?:\w+_)?checks")
_GENERATOR_VARIABLE = re.compile(r"g[0-9]*(?:_\w+)?|\w+_g")
# Not `h = 3` or `g = x^3 + x + 1`, which give a number and a polynomial.
_ASSIGNED = re.compile(r"(?:\w+\.)*(\w+) *:?=(?! *[0-9.]+ *(?:[,;]|$)|[^\[(]*\^[0-9])")
# A lone variable or attribute, or a command that prints one: `H`, `code.G`, `Display(H);`.
_SHOWN = re.compile(r"(?:\w+\( *|print )??(?:\w+\.)*?(\w+)(?:\.(?:toarray|todense|tolist)\(\))?[ );:,=]*")
_TRANSPOSED = re.compile(r"(?:\w+\( *)?transpos|[\w.()]+(?:\.t|\.transpose\(\)|'|\^t)[ );:=]*$")

_SIZE = r"([0-9]{1,9}(?: *(?:\^|\*\*|,) *[0-9]{1,2})?)"
FIELD_NAME = rf"gf\( *{_SIZE} *\)"
# A title may mention a field for another reason, as in "roots in GF(16)".
_DECLARATION = re.compile(
    rf"(?:(?:over|field *+[:=]?|matrix\(|^[#%/]*) *+gf\( *|gf\((?=[0-9^]+\) array)|\], *order *= *"
    rf"|field (?:in \w+ )?of size |\bfield *[:=] *){_SIZE}",
    re.MULTILINE,
)
_RING = re.compile(
    r"(?:over|field *:) *(?:integerring\(|integers\(|ring of integers modulo |zmod\(|z[_/(]?)([0-9]{1,9})"
)
# Words that introduce the field's polynomial, and then a number, a list of coefficients or terms in one letter.
POLYNOMIAL = re.compile(
    r"(?:(?<!generator.)(?<!check.)(?<!goppa.)poly(?:nomial)?|primitivep\(x\)|modulus|\]/\("
    r"|gf\([0-9^]+\),? (?:with|mod|modulo|defined by)(?= \w\^))(?: is)?[ :=\"']*(?:[a-z]\([a-z]\) *= *)?"
    r"(0x[0-9a-f]+|\[[0-9, ]+\]|(?:[0-9^*+ -]|(?<![a-z])[^\W\d_](?![a-z:]))*)"
)
_LOGARITHMS = re.compile(r"(?:entries|elements|values) (?:are |as )+(?:the )?(?:exponents|logarithms|logs|powers)")


def with_role(matrix: Matrix, labels: Sequence[str]) -> Matrix:
    """`matrix`, as parity checks if the nearest label that names a role says so.

    >>> from callfront.core.matrices import matrix_of
    >>> with_role(matrix_of(["110", "011"]), ["gap> display(checkmat(c));"])
    <Matrix: 2 parity checks of 3 entries>
    """
    texts = [re.sub(f"^{PROMPT.pattern}", "", label.lower().strip('#%/ \t"')).strip(' \t",;') for label in labels]
    for at, text in enumerate(texts):
        if shown := _SHOWN.fullmatch(text):  # A variable holds what an earlier line assigned to it.
            assignment = re.compile(rf"{shown[1]} *:?= *\S")
            text = next(filter(assignment.match, texts[at : at + 100]), text)
        variable = found[1] if (found := _ASSIGNED.match(text) or _SHOWN.fullmatch(text)) else ""
        checks = bool(_CHECKS.search(text) or _CHECKS_VARIABLE.fullmatch(variable))
        generator = bool(_GENERATOR.search(text) or _GENERATOR_VARIABLE.fullmatch(variable))
        if _TRANSPOSED.match(text) and (checks or generator or re.search(r"\b[gh]\b", text)):
            raise InputError(f"{quoted(text)} shows a transpose; give the matrix with a column for each position")
        if checks and generator:
            return replace(matrix, ambiguous=text)
        if checks or generator:
            return replace(matrix, parity_check=checks)
    return matrix


def file_label(name: str) -> str:
    """A file's name as a label. A lone letter in it counts only as a capital, or as the whole name.

    >>> file_label("H_7_4.npy"), file_label("code_h.txt")
    ('file: matrix h 7 4 npy', 'file: code h txt')
    """
    words = re.findall(r"[^\W_]+", name)
    if re.match(r"[gh]\.", name):
        words[0] = words[0].upper()
    spelt = (re.sub(r"^(?:H[0-9]*|[hH][xzXZ]|checks)$", "matrix h", word) for word in words)
    return "file: " + " ".join(re.sub(r"^G[0-9]*$", "matrix g", word) for word in spelt).lower()


def declared_field(labels: Sequence[str], asked: int | None) -> int | None:
    """The field that the labels declare, which must be the one `asked` for, if any."""
    text = "\n".join(labels)
    for size in _DECLARATION.findall(text):
        asked = agreed_field(size_named(size), asked)
    for modulus in map(int, _RING.findall(text)):
        if any(modulus % factor == 0 for factor in range(2, math.isqrt(modulus) + 1)):
            raise InputError(f"the entries are integers modulo {modulus}, which is no field; give a code over GF(q)")
        asked = agreed_field(modulus, asked)
    return asked


def size_named(text: str) -> int:
    """The size of a field written 8, 2^3, 2**3 or, in Magma, 2, 3."""
    base, *power = map(int, re.findall("[0-9]+", text))
    return int(base ** math.prod(power))


def in_conway_basis(matrix: Matrix, labels: Sequence[str]) -> Matrix:
    """`matrix` with its entries renumbered, if a label says that they are taken modulo another polynomial."""
    if matrix.field in CONWAY and (titles := list(filter(_LOGARITHMS.search, labels))):
        raise InputError(f"{quoted(titles[0])} says that entries are exponents; use MatrixMarket with a Field line")
    stated = {text.strip() for label in labels for text in POLYNOMIAL.findall(label) if re.search("[0-9]", text)}
    field = field_of(matrix.field or 2)
    # The elements of the prime field have the same numbers under every polynomial.
    if not stated or matrix.entries.max(initial=0) < field.characteristic:
        return matrix
    if matrix.field is None:
        raise InputError(f"a title names the polynomial {quoted(min(stated))} but no field; give the field")
    roots = {root_logarithm(polynomial, field, primitive=False) for polynomial in stated}
    if len(roots) > 1:
        raise InputError(f"the titles name the polynomials {quoted(sorted(stated))}; keep that of the entries' field")
    entries = from_digits(np.arange(field.size), field, roots.pop()).astype(field.dtype)[matrix.entries]
    entries.flags.writeable = False
    return replace(matrix, entries=entries)


def from_digits(values: Array, field: Field, root: int) -> Array:
    """Each value's digits in base p, read as the coefficients of a polynomial in the element of logarithm `root`."""
    q, p = field.size, field.characteristic
    places = np.arange(round(math.log(q, p)))[:, None]
    return field.sum(field.multiply(values // p**places % p, field.powers[places * root % (q - 1)]))


def root_logarithm(polynomial: str, field: Field, primitive: bool) -> int:
    """The least c for which the c-th power of Conway's root is a root of `polynomial` that generates `field`.

    Any other such root would differ by an automorphism of the field, which changes no weight.
    """
    q, p = field.size, field.characteristic
    degree = round(math.log(q, p))
    if re.fullmatch("0x[0-9a-f]{1,8}|[1-9][0-9]{0,8}", polynomial):  # Its coefficients are the digits in base p.
        terms = {power: int(polynomial, 0) // p**power for power in range(32)}
    else:
        in_x = re.sub(r"[^\W\d_]", "x", polynomial)
        terms = {power: value for (power,), value in terms_of("the field's polynomial", in_x, "x").items()}
    terms = {power: value % p for power, value in terms.items() if value % p}
    if terms and min(terms) >= 0 and max(terms) == degree:
        logarithms = np.arange(1, q)
        parts = [field.multiply(value, field.powers[logarithms * power % (q - 1)]) for power, value in terms.items()]
        for root in logarithms[field.sum(np.array(parts)) == 0].tolist():
            conjugates = {root * p**power % (q - 1) for power in range(degree)}
            if math.gcd(root, q - 1) == 1 or (len(conjugates) == degree and not primitive):
                return int(root)
    kind = "primitive" if primitive else "irreducible"
    raise InputError(
        f"the polynomial {quoted(polynomial)} is not {kind} of degree {degree} over GF({p}), "
        f"so it does not define GF({q}); correct it or the field"
    )
