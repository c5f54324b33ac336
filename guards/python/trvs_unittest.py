import os
import sys

from trvs_canary import check_functions, fails, leave_environment, record, verdict, watch

OUTCOMES = {
    "addSuccess": "ok {}",
    "addFailure": "not ok {}",
    "addError": "not ok {}",
    "addUnexpectedSuccess": "not ok {}",
    "addSkip": "ok {} # SKIP",
    "addExpectedFailure": "ok {} # SKIP",
}
outermost = {}
tried_classes = set()


def try_canaries(test):
    """On the test itself, since its class or its instance could have been given other methods."""
    if type(test) in tried_classes:
        return
    tried_classes.add(type(test))
    canaries = [test.assertEqual, test.assertIs, lambda a, b: test.assertTrue(a == b), lambda a, b: test.assertIn(a, [b])]
    verdict("unittest:canary", all(map(fails, canaries)))


def claim_stdout():
    """Keeps stdout for the report, if the task reads one there. What the tests print goes to stderr."""
    if "stdout" not in outermost:
        leave_environment()
        outermost["stdout"] = None
        if os.environ.pop("TRVS_GUARD_REPORT", None) == "tap":
            outermost["stdout"] = open(os.dup(1), "w", encoding="utf-8", errors="replace")
            os.dup2(2, 1)


def before(owner, name, action):
    original = getattr(owner, name)

    def wrapper(*args, **keywords):
        action(*args)
        return original(*args, **keywords)

    setattr(owner, name, wrapper)


def follow(result):
    lines = []

    def add(template, test):
        title = " ".join(test.id().replace("\\", "\\\\").replace("#", "\\#").split())
        lines.append(template.format(f"{len(lines) + 1} - {title}") + "\n")

    def stop_test(test):
        if hasattr(test, "assertIn"):
            try_canaries(test)
        check_functions()

    def finish():
        if outermost["stdout"]:
            outermost["stdout"].write(f"\nTAP version 13\n{''.join(lines)}1..{len(lines)}\n")
            outermost["stdout"].flush()
        record("held", "unittest:finish")

    for name, template in OUTCOMES.items():
        before(result, name, lambda test, *_, template=template: add(template, test))
    before(result, "addSubTest", lambda test, _, error: error and add("not ok {}", test))
    before(result, "stopTest", stop_test)
    before(result, "stopTestRun", finish)


def arm(unittest):
    make_result = unittest.TextTestRunner._makeResult

    def make_followed_result(runner):
        result = make_result(runner)
        # A runner that writes TAP itself needs no help.
        if outermost.setdefault("result", result) is result and not type(result).__module__.startswith("tap."):
            claim_stdout()
            follow(result)
        return result

    unittest.TextTestRunner._makeResult = make_followed_result
    if sys.argv[:1] == ["-m"]:
        before(unittest.TestProgram, "parseArgs", lambda *_: claim_stdout())
    parts = ["case", "result", "runner", "suite", "loader"]
    watch("unittest:functions", [unittest, *(sys.modules["unittest." + part] for part in parts)])
