"""Runs as each Python process of a test command starts, before any code under test. See docs/threat-model.md."""
import os
import sys

FOLDER = os.path.dirname(__file__)


def load(name):
    """By path, because the workspace comes first on sys.path."""
    if name not in sys.modules:
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = os.path.join(FOLDER, name + ".py")
        with open(module.__file__, "rb") as file:
            exec(compile(file.read(), module.__file__, "exec"), vars(module))
    return sys.modules[name]


class ArmOnImport:
    """Arms a runner as soon as its module has loaded, which is before anything could have changed it."""

    guards = {"unittest": "trvs_unittest", "_pytest.config": "trvs_pytest"}

    def find_spec(self, name, path=None, target=None):
        guard = self.guards.get(name)
        if guard is None:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_arm(module):
                execute(module)
                self.guards.pop(name, None)
                load(guard).arm(module)

            spec.loader.exec_module = execute_and_arm
        return spec


def run_hidden_sitecustomize():
    """This file stands in front of the interpreter's or the project's own."""
    this = sys.modules.pop(__name__)
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules[__name__] = this


if FOLDER in sys.path and sys.version_info >= (3, 6):
    sys.path.remove(FOLDER)
    load("trvs_canary").record("started", "python")
    sys.meta_path.insert(0, ArmOnImport())
    run_hidden_sitecustomize()
