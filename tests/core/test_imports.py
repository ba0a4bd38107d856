"""Import rules that `lint-imports` cannot state. Imports inside functions count; those for type checkers do not."""

import ast
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import grimp
import pytest

import callfront

PACKAGE = Path(callfront.__file__).parent
# A result's methods, such as `to_html`, import their renderer when they are called.
UPWARD = ("callfront.core.results", "callfront.show.outputs")


def test_no_file_imports_itself_through_others():
    graph = grimp.build_graph("callfront", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    imports[UPWARD[0]].remove(UPWARD[1])
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


def compiler_internals(source):
    """The parts of llvmlite, and of Numba's internals, that this source imports or reaches as attributes."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.add(f"{node.value.id}.{node.attr}")
    private = ("llvmlite", *(f"numba.{part}" for part in ("core", "extending", "cpython", "np", "misc", "_")))
    return {name for name in names if name.startswith(private) and name != "numba.__version__"}


def test_only_jit_imports_the_internals_of_the_compiler():
    found = {path: compiler_internals(path.read_text("utf-8")) for path in PACKAGE.rglob("*.py")}
    assert {path.relative_to(PACKAGE).parts[0] for path, names in found.items() if names} == {"jit"}, {
        str(path): names for path, names in found.items() if names and path.parent.name != "jit"
    }
