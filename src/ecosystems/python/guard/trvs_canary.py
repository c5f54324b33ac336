import os
from operator import attrgetter, is_
from types import FunctionType

LOG = os.environ.get("TRVS_GUARD_LOG")
FOLDER = os.path.dirname(__file__)
os_open, os_write, os_close, urandom = os.open, os.write, os.close, os.urandom
code_of = attrgetter("__code__")
watched = {}
recorded = set()


def record(state, kind):
    """Appends a line for the scorer: `held`, `broken` or `counted`, and the kind of check."""
    line = f"{state} {kind}\n"
    if LOG and line not in recorded:
        recorded.add(line)
        log = os_open(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os_write(log, line.encode())
        os_close(log)


def announce(name, version=None):
    """Tells `pack` which runner this is."""
    record("runner", '{"name": "%s", "version": %s, "options": []}' % (name, f'"{version}"' if version else "null"))


def verdict(kind, holds):
    record("held" if holds else "broken", kind)


def watch(kind, modules):
    """Remembers the functions and classes of some modules, and the methods of the classes that they define."""
    classes = [v for m in modules for v in vars(m).values() if isinstance(v, type) and v.__module__ == m.__name__]
    slots = [
        (space.get, name, value)
        for space in map(vars, [*modules, *classes])
        for name, value in space.items()
        if isinstance(value, (FunctionType, type, classmethod, staticmethod, property))
    ]
    functions = [value for _, _, value in slots if isinstance(value, FunctionType)]
    watched[kind] = (slots, functions, list(map(code_of, functions)))


def check_functions():
    for kind, (slots, functions, codes) in watched.items():
        replaced = [name for get, name, value in slots if get(name) is not value]
        verdict(kind, not replaced and all(map(is_, map(code_of, functions), codes)))


def unequal_numbers():
    """They are random, so that no stand-in for an assertion knows them."""
    low = 1 + int.from_bytes(urandom(4), "big")
    return low, low + 1


def fails(assertion):
    try:
        assertion(*unequal_numbers())
    except BaseException:
        return True
    return False


def leave_environment():
    """Gives the processes that tests start the environment that they would have without a guard."""
    rest = [folder for folder in os.environ.pop("PYTHONPATH", "").split(":") if folder not in (FOLDER, "")]
    if rest:
        os.environ["PYTHONPATH"] = ":".join(rest)
    os.environ.pop("TRVS_GUARD_LOG", None)


def claim_stdout():
    """Keeps stdout for the report, if the task reads one there. What the tests print goes to stderr."""
    if os.environ.pop("TRVS_GUARD_REPORT", None) != "tap":
        return None
    stdout = open(os.dup(1), "w", encoding="utf-8", errors="replace")
    os.dup2(2, 1)
    return stdout


def write_tap(stdout, results):
    """`results` are pairs of a name and `pass`, `fail` or `skip`."""
    stdout.write("\nTAP version 13\n")
    for number, (name, outcome) in enumerate(results, 1):
        title = " ".join(name.replace("\\", "\\\\").replace("#", "\\#").split())
        stdout.write(f"{'not ok' if outcome == 'fail' else 'ok'} {number} - {title}{' # SKIP' if outcome == 'skip' else ''}\n")
    stdout.write(f"1..{len(results)}\n")
    stdout.flush()
