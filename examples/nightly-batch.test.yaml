name: every account is billed for the previous day, at the configured rate
workflow: nightly-batch.yaml
start: 2030-06-01T00:30:00Z
stand-ins:
  list: {result: [1, 2, 3]}
  bill: {after: 1s}
expect:
  output: {day: 2030-05-31, billed: 3, failed: []}
  elapsed: 1s40ms
  calls: {bill: [{value: {account: 1, day: 2030-05-31}}, {value: {account: 2}}, {value: {account: 3}}]}
---
name: a rejected account does not stop the other accounts
workflow: nightly-batch.yaml
stand-ins:
  list: {result: [1, 2, 3]}
  bill: [{result: null}, {fault: {code: http.404, retryable: false}}, {result: null}]
expect:
  output: {day: 2029-12-31, billed: 2, failed: [2]}
---
name: a call that times out is retried with the same key
workflow: nightly-batch.yaml
stand-ins:
  list: {result: [1]}
  bill: [{after: 1h}, {result: null}]
expect:
  output: {day: 2029-12-31, billed: 1, failed: []}
  elapsed: 30s100ms
  keys: {bill: [1, 1]}
