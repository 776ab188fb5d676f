findings:
  - id: F-001
    file: path/to/example.ext
    line: "42-43"
    severity: high
    watchdog: none
    slopodar: none
    title: "The fault and its effect in one line, naming the function or variable"
    description: |
      The input or state that triggers it, what the code then does, and what it should do.
    recommendation: |
      The smallest change that fixes it.
    evidence: |
      the faulty line or lines, copied exactly
