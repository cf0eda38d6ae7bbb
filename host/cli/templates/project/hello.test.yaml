name: hello returns the greeting after one second
workflow: hello.yaml
input: {name: Wend}
expect:
  output: Hello, Wend!
  elapsed: 1s
