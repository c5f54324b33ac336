# The reward is 1 when every case matches, and 0 otherwise. Cases are compared outside the sandbox,
# so the code under test can neither read nor forge the expected output.
name: residency-repair
mode: one-shot
tasks:
  - name: median
    splits: [train]
    objective: >-
      median.js reads numbers from stdin and prints their median. It is wrong when the numbers differ
      in length, such as 9, 10 and 100. Fix it.
    subject: tasks/median/subject
    solution: tasks/median/solution.patch
    cases: tasks/median/cases.jsonl
    show: [median.js]
    reward: resolved
