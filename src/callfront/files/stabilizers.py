"""Stabilizer codes in text files: Pauli strings, and matrices [X|Z] that are printed with the bar.

As with other matrices, only what is plainly a title is skipped, since a dropped generator would give another code.
"""

import re
from dataclasses import replace

from callfront.codes.stabilizers.code import StabilizerCode, stabilizer_code_of
from callfront.codes.stabilizers.paulis import QUDIT, has_powers, is_pauli, pauli_rows
from callfront.core.errors import InputError, quoted
from callfront.files.matrix_text import read_text
from callfront.files.matrix_titles import declared_field
from callfront.files.text import decode

_TAIL = 2**18  # The bytes at a file's end that tell what it holds.
_COMMENT = re.compile(r"#|%|//|```")
# What may name or number a generator, such as "g1 =", "3." or "S_2".
_LABEL = re.compile(r"[\s\"]*(?:([^\W\d][\w {}\[\]()]{0,30}?)\s*(?::=|[:=])|[0-9]{1,6}[.):]|[gsmGSM]_?[0-9]+[\s,;\"])")
_LOGICAL = re.compile(r"logical|bar\b|^(?:[xyz]_?l|l_?[xyz]?)_?[0-9]*$", re.IGNORECASE)
_PUNCTUATION = re.compile(r"(?:stim\.)?PauliString|[\"'\[\]<>⟨⟩“”‘’]|(?<![IXYZ_])[({]|(?<![0-9])[)}]")
# A Pauli operator on a single qubit or qudit, such as X or Z_3.
_ONE_FACTOR = re.compile(rf"[+\-−]?\s*(?:[IXYZ_.]?|[IXYZ]_?[0-9]+|{QUDIT.pattern})", re.IGNORECASE)
_NUMBERS = re.compile(r"[\s,;|\"\[\]()]*+[-+]?[0-9][-+0-9.e\s,;|\"\[\]()]*")
_HALF = r"([-0-9. \t,;]*[0-9.][ \t,;]*)"  # The entries on one side of the bar in [X|Z].
_BARRED = re.compile(rf"[\s\"]*(?:\w+ *:?= *)?[\[( ]*{_HALF}\|{_HALF}[\])\s,;\"]*")
# A line with only the characters of Pauli strings, whether or not they form one.
_MISSPELT = re.compile(r"(?=(?:[^XYZ]*[XYZ]){2})[-+IXYZ_^\s0-9₀-₉]+")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉\xa0", "0123456789 ")
_GAP_DISPLAY = re.compile(rb"z = Z\([0-9^]+\)")  # Heads a matrix whose entries z^1 look like Pauli factors.
# codetables.de names the field of the additive code, which has q² elements for qudits of dimension q.
_ADDITIVE_FIELD = re.compile(r"(quantum code over gf\()([0-9]+)\^([0-9]*[02468])\)")


def holds_stabilizers(content: bytes) -> bool:
    """Whether the text ends in rows with one bar each, or in lines that are mostly Pauli strings."""
    tail = content[-_TAIL:].replace(b"\0", b"")  # Without its zero bytes, UTF-16 passes for ASCII.
    if not any(mark in tail for mark in b"|XYZxyz") or _GAP_DISPLAY.search(content):
        return False
    lines = tail.decode(errors="ignore").splitlines()
    if len(content) > _TAIL:
        lines = lines[1:]  # The first may be only the end of a line.
    lines = [line for line in map(_uncommented, lines) if re.search(r"\w", line)][-20:]
    numeric = list(filter(_NUMBERS.fullmatch, lines))
    if numeric and any(len(half) > 1 for half in _halves(numeric[-1])):
        return True
    if lines and not numeric and all(map(_MISSPELT.fullmatch, lines)):
        return True  # The reader of Pauli strings can say what is wrong with these.
    paulis = [line for line in lines if (strings := _strings(line)) and all(map(is_pauli, strings))]
    return len(paulis) > len(numeric) and (3 * len(paulis) >= len(lines) or lines[-1] == paulis[-1])


def read_stabilizers(content: bytes, field: int | None) -> StabilizerCode:
    lines = decode(content).translate(_SUBSCRIPTS).splitlines()
    if any(_halves(_uncommented(line)) for line in lines):
        return _read_barred(lines, field)
    strings: list[str] = []
    places: list[str] = []
    filled = None  # In a table with a cell for each qubit, the columns that hold letters.
    titles: list[str] = []
    heading = None  # A comment that announces logical operators.
    for number, line in enumerate(lines, 1):
        text = _uncommented(line)
        found, label = _strings(text), _LABEL.match(text)
        if not found:
            heading = line if strings and _LOGICAL.search(line) else heading
        elif strings or all(map(is_pauli, found)) or _looks_like_paulis(found):
            if heading or (label and _LOGICAL.search(label[1] or "")):
                raise InputError(f"line {number} seems to hold a logical operator; keep only the generators")
            columns = [at for at, cell in enumerate(_cells(text)) if cell.strip("+-− ")]
            by_qubit = len(found) == 1 and len(columns) > 1 and not re.search("[0-9]", found[0])
            if by_qubit and columns != (filled := filled or columns):
                raise InputError(f"line {number} fills other columns than {places[0]}; write I in each empty cell")
            strings += found
            places += [f"line {number}"] * len(found)
        if not strings:
            titles.append(line)
    if any(map(has_powers, strings)):
        field = _declared_field(titles, field)
    if _may_share_lines(strings):
        raise InputError(
            f"{places[0]} may hold one generator or several; put each on a line of its own, with no spaces"
        )
    rows, notes = pauli_rows(strings, places, field)
    _refuse_generators_among(titles, _uncommented(lines[len(titles)]), rows.shape[1] // 2)
    return replace(stabilizer_code_of(rows, None, field), notes=notes)


def _may_share_lines(strings: list[str]) -> bool:
    """Whether spaces may separate generators. They also group the qubits of one, as in Shor's "ZZI III III"."""
    lines = [string.split() for string in strings]
    if len(lines) == 1:
        return len(lines[0]) > 1 and min(map(len, lines[0])) > 1
    groups = [group.lstrip("+-−") for line in lines for group in line]
    could_be_generators = all(
        re.fullmatch("[IXYZ_.]{2,}", group) and group.strip("I_.") for group in map(str.upper, groups)
    )
    return len(groups) > len(lines) and could_be_generators and len(set(map(len, groups))) == 1


def _refuse_generators_among(titles: list[str], first: str, length: int) -> None:
    """A title may not be numbered like the `first` generator, nor hold one among other words."""
    generator = re.compile(
        rf"(?<!\w)(?:(?:[IXYZ_][\s,;⊗]*+){{{length - 1}}}[IXYZ_](?!\w)|(?:[XYZ][_(]?[0-9]++[)\s*]*+){{2}})"
    )
    for number, text in enumerate(map(_uncommented, titles), 1):
        found = generator.search(text)
        if (found and found[0].strip("_ ")) or (_numbering(text) and _numbering(text) == _numbering(first)):
            raise InputError(
                f"line {number}: {quoted(text.strip())} may be a generator or a title; "
                "keep only its Pauli string, or start the line with #"
            )


def _numbering(line: str) -> str:
    """The line's label with # for its number, as in "g#,"; nothing if it has no numbered label."""
    label = _LABEL.match(line)
    pattern, numbers = re.subn("[0-9]+", "#", label[0].strip() if label else "")
    return pattern if numbers else ""


def _uncommented(line: str) -> str:
    return _COMMENT.split(line, maxsplit=1)[0]


def _cells(line: str) -> list[str]:
    """What stands between a line's separators, without its label, quotes and brackets."""
    label = _LABEL.match(line)
    return [cell.strip() for cell in re.split(r"[,;|\t]", _PUNCTUATION.sub("", line[label.end() if label else 0 :]))]


def _strings(line: str) -> list[str]:
    """The generators on a line. Commas separate generators, unless each cell holds one qubit's letter."""
    cells = [cell for cell in _cells(line) if cell]
    return [" ".join(cells)] if cells and all(map(_ONE_FACTOR.fullmatch, cells)) else cells


def _looks_like_paulis(strings: list[str]) -> bool:
    """Whether a line above the generators is a damaged one of them, rather than a title."""
    letters = [letter for letter in "".join(strings).upper() if letter.isalpha() or letter == "_"]
    return 2 * sum(letter in "IXYZ_" for letter in letters) > len(letters)


def _halves(line: str) -> list[list[str]]:
    """The entries on each side of a row's bar; nothing if the line is no such row."""
    if line.count("|") != 1 or not (found := _BARRED.fullmatch(line)):
        return []
    halves = [re.findall(r"[-0-9.]+", half) for half in found.groups()]
    return [list(half[0]) for half in halves] if all(len(half) == 1 for half in halves) else halves


def _read_barred(lines: list[str], field: int | None) -> StabilizerCode:
    rows = {at: halves for at, line in enumerate(lines) if (halves := _halves(_uncommented(line)))}
    first, last = min(rows), max(rows)
    plain = ["#"] * first  # The same lines without bars or titles, so that messages number them alike.
    for at, line in enumerate(map(_uncommented, lines)):
        if at in rows and len(rows[at][0]) == len(rows[at][1]):
            plain.append(" ".join(rows[at][0] + rows[at][1]))
        elif not re.search(r"\w", line):
            plain += [""] if at > first else []
        elif first <= at <= last or (
            re.match(r"\W*[0-9]\W+[0-9]|\W*[0-9]{2}", line) and "[[" not in line and ":" not in line
        ):
            raise InputError(
                f"line {at + 1}: {quoted(line.strip())} is no row [X|Z]; "
                "give each row equally many numbers on both sides of one bar, and start other text with #"
            )
    return stabilizer_code_of(read_text("\n".join(plain).encode(), _declared_field(lines[:first], field), ()))


def _declared_field(lines: list[str], field: int | None) -> int | None:
    titles = [_ADDITIVE_FIELD.sub(_qudit_field, line.lower()) for line in lines]
    # Only the last step of a construction on codetables.de is about the code itself.
    start = max((at for at, title in enumerate(titles) if re.match(r"\s*\[[0-9]+\]:", title)), default=0)
    return declared_field(titles[start:], field)


def _qudit_field(found: re.Match[str]) -> str:
    return f"{found[1]}{found[2]}^{int(found[3]) // 2})"
