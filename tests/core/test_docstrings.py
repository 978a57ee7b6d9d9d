"""Each module and public class says first what it is."""

import ast

from tests.support.real_data import CHECKOUT


def test_each_module_and_public_class_outside_the_sandbox_has_a_docstring():
    paths = [path for top in ("gr_pipeline", "flows", "tasks") for path in (CHECKOUT / top).rglob("*.py")]
    assert paths
    lacking = []
    for path in paths:
        if not path.is_relative_to(CHECKOUT / "gr_pipeline/sandbox"):
            module = ast.parse(path.read_text())
            classes = [it for it in module.body if isinstance(it, ast.ClassDef) and it.name[0] != "_"]
            lacking += [
                f"{path.relative_to(CHECKOUT)}: {getattr(node, 'name', 'the module')}"
                for node in (module, *classes)
                if not ast.get_docstring(node)
            ]
    assert lacking == []
