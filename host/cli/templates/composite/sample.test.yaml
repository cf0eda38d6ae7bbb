name: the body runs three times
workflow: sample.yaml
expect:
  output: 3
  trace:
    - +0s log round 1
    - +100ms log round 2
    - +200ms log round 3
