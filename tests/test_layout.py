"""The library's shape: which way imports run, how large it is, and that each name has one owner."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

LIB = Path(__file__).parents[1] / "lib" / "trackbed"
SOURCES = {path: ast.parse(path.read_text("utf-8")) for path in sorted(LIB.rglob("*.py"))}
OUTER = {"field", "io", "notebooks", "cli"}


def part(path):
    return path.relative_to(LIB).parts[0].removesuffix(".py")


def imported(tree):
    """Every dotted name that a module imports, inside functions too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute, so that this test can read them"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def lines_of_code(path):
    strings = [
        n for n in ast.walk(SOURCES[path]) if isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant)
    ]
    prose = {line for node in strings for line in range(node.lineno, node.end_lineno + 1)}
    lines = enumerate(path.read_text("utf-8").splitlines(), 1)
    return sum(number not in prose and line.strip()[:1] not in ("", "#") for number, line in lines)


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: str(path.relative_to(LIB)))
def test_imports_run_one_way(path):
    names = [name.split(".") for name in imported(SOURCES[path])]
    assert not {name[0] for name in names} & {"support", "book", "tests"}
    if part(path) != "models":
        assert not {name[0] for name in names} & {"keras", "tensorflow"}
    if part(path) not in OUTER | {"plots"}:
        # The top of the package is closed too, since it would lead to everything.
        inner = {each.stem for each in LIB.iterdir()} - OUTER
        assert all(len(name) > 1 and name[1] in inner for name in names if name[0] == "trackbed")


def test_the_library_stays_small():
    sizes = {path: lines_of_code(path) for path in SOURCES}
    assert sum(size for path, size in sizes.items() if part(path) not in OUTER | {"plots"}) < 3000
    assert sum(sizes.values()) <= 10_500


def test_no_two_modules_or_constants_share_a_name_and_no_function_has_a_modules():
    modules = [path.parent.name if path.stem == "__init__" else path.stem for path in SOURCES]
    assert len(modules) == len(set(modules))
    owners, functions = defaultdict(list), set()
    for path, tree in SOURCES.items():
        functions |= {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
        assignments = [node for node in tree.body if isinstance(node, ast.Assign | ast.AnnAssign)]
        for name in (each for node in assignments for each in ast.walk(node) if isinstance(each, ast.Name)):
            if isinstance(name.ctx, ast.Store) and name.id.isupper():
                owners[name.id].append(path.name)
    assert not functions & set(modules)
    assert not {name: files for name, files in owners.items() if len(files) > 1}
