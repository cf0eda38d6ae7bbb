name: retry repeats the task until it succeeds
workflow: retry.yaml
stand-ins:
  flaky: [{fault: {code: flaky.failed}}, {fault: {code: flaky.failed}}, {result: 3}]
expect:
  output: {attempts: 3}
  trace: [+0s log attempt 1, +100ms log attempt 2, +300ms log attempt 3]
