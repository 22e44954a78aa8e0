"""The engine's shape: it has no import cycle, and a space from outside plugs in."""

import ast
import runpy
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

import narrows
from narrows import InvalidInput, Player, Search, models

PACKAGE = Path(narrows.__file__).parent
SPACES = {"Scene", "Catalog", "Survey", "Geometry", "Table"}


def test_the_engine_has_no_import_cycle_even_counting_lazy_and_type_only_imports():
    graph = grimp.build_graph("narrows", cache_dir=None)
    modules = graph.find_descendants("narrows.engine")
    imports = {module: graph.find_modules_directly_imported_by(module) & modules for module in modules}
    assert "narrows.engine.scene.belief" in imports["narrows.engine.scene.space"]
    TopologicalSorter(imports).prepare()


def test_shared_code_does_not_test_which_space_it_has():
    """A space may compare itself with another, and a policy or an experiment may `assert` or refuse one."""
    found = []
    for path in PACKAGE.rglob("*.py"):
        if path.relative_to(PACKAGE).parts[0] in ("wire", "formats"):
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.If | ast.IfExp) and not refuses(node) and SPACES & classes_in(node.test):
                found.append(f"{path.relative_to(PACKAGE)}:{node.lineno}")
    assert not found


def refuses(node):
    return isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise) and not node.orelse


def classes_in(condition):
    calls = [
        node for node in ast.walk(condition) if getattr(getattr(node, "func", 0), "id", "") == "isinstance"
    ]
    return {getattr(name, "id", "") for call in calls for name in ast.walk(call.args[1])}


def test_a_space_from_outside_gets_turns_rejection_retraction_and_replay():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "own_space.py"))
    history = example["History"](f"commit {number}" for number in range(30))
    search = Search(history, [Player("runner", models.Symmetric(0.1), fresh=True)])
    while question := search.ask("runner"):
        search.tell(question, question.topic >= 11)
    found = search.estimate
    assert (search.outcome, found.best) == ("found", "commit 11")
    assert search.answers[0].question.text.startswith("Does the test fail at commit")
    assert search.progress().entropy_bits[-1] == found.entropy_bits
    search.reject()
    assert search.outcome is None and search.estimate.best != "commit 11"
    search.retract_rejection()
    assert search.estimate == Search.replay(search.log).estimate == found
    with pytest.raises(InvalidInput, match="not in the history"):
        search.confirm("commit 99")
