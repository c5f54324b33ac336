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


def arm_runner(guard, module):
    load("trvs_short_cuts")
    load(guard).arm(module)


class ArmOnImport:
    """Arms a runner or a library as soon as its module has loaded, which is before anything could have changed it."""

    def __init__(self, canary):
        self.arms = {name: canary.watch_library for name, _ in canary.LIBRARIES}
        self.arms["unittest"] = lambda module: arm_runner("trvs_unittest", module)
        self.arms["_pytest.config"] = lambda module: arm_runner("trvs_pytest", module)
        for name in ("sympy.testing.runtests", "sympy.utilities.runtests"):
            self.arms[name] = lambda module: arm_runner("trvs_sympy", module)

    def find_spec(self, name, path=None, target=None):
        if name not in self.arms:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_arm(module):
                execute(module)
                if name in self.arms and module.__name__ == name:
                    self.arms.pop(name)(module)

            spec.loader.exec_module = execute_and_arm
        return spec


def spare_collections():
    """In a run of a few tests, a sixth of the time goes to collecting garbage during imports and at the exit."""
    import atexit
    import gc

    gc.set_threshold(100000)
    if hasattr(gc, "freeze"):
        atexit.register(gc.freeze)


def start(canary):
    canary.record("started", "python")
    if canary.ONLY_FILES or canary.ONLY_NAMES:
        spare_collections()
    load("trvs_byte_code").keep_modules()
    if canary.IS_SURVEY:
        load("trvs_survey")
    for name, _ in canary.LIBRARIES:
        if name in sys.modules:
            canary.watch_library(sys.modules[name])
    sys.meta_path.insert(0, ArmOnImport(canary))


def run_hidden_sitecustomize():
    """This file stands in front of the interpreter's or the project's own."""
    this = sys.modules.pop(__name__)
    try:
        import sitecustomize  # noqa: F401
    except ImportError:
        sys.modules[__name__] = this


if FOLDER in sys.path and sys.version_info >= (3, 5):
    sys.path.remove(FOLDER)
    start(load("trvs_canary"))
    run_hidden_sitecustomize()
