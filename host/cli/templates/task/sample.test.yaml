name: the greeting includes the name
workflow: sample.yaml
input: {name: Wend}
expect:
  output: Hello, Wend!
---
name: an empty name is a fault
workflow: sample.yaml
input: {name: ""}
expect:
  status: failed
  fault: NAME.nobody
