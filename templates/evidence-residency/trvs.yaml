# Every signal counts here: the patch, the tests, what must not move, the citations and the finding.
name: evidence-residency
mode: one-shot
tasks:
  - name: leap-year
    splits: [train]
    objective: >-
      daysInMonth says that February 1900 had 29 days. In the Gregorian calendar a year that ends a
      century is a leap year only when 400 divides it. Fix this, and cite the faulty line.
    subject: tasks/leap-year/subject
    hidden: tasks/leap-year/hidden
    solution: tasks/leap-year/solution.patch
    solution_finding: tasks/leap-year/finding.json
    editable: ["src/**"]
    show: [src/calendar.js]
    tests:
      - run: [node, --test, --test-reporter=tap, test/calendar.test.js]
        report: tap
        timeout: 30
    # The module's exports must stay as they are.
    pinned:
      - run: [node, -p, "Object.keys(require('./src/calendar.js')).sort().join()"]
    # A finding that quotes some other line does not earn the citations' share.
    must_cite:
      - {path: src/calendar.js, start_line: 3, end_line: 5}
    reward: residency
