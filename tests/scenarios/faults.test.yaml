name: a fault that is not retryable unwinds the instance, which fails
workflow:
  name: test
  do: {parallel: [{try: {do: {delay: 1d}, finally: {log: cleaned}}}, [{delay: 1m}, {throw: {code: boom, message: why}}]]}
expect: {status: failed, fault: {code: boom, message: why, retryable: false}, trace: [+1m log cleaned]}
---
name: a retryable fault stops its own step, and other branches finish
workflow:
  name: test
  do:
    parallel:
      - try: {do: [{delay: 2m}, {log: finished}], finally: {log: closed}}
      - [{delay: 1m}, {throw: {code: down, retryable: true}}]
expect: {status: faulted, fault: down, trace: [+2m log finished, log closed]}
---
name: a fault that escapes clean-up faults the step, retryable or not
workflow:
  name: test
  do: {parallel: [{try: {do: {delay: 1d}, finally: {throw: untidy}}}, [{delay: 1m}, {throw: boom}]]}
expect: {status: faulted, fault: untidy}
---
name: the instance fails with the first fault once its clean-up is resolved
workflow:
  name: test
  do: {parallel: [{try: {do: {delay: 1d}, finally: {throw: untidy}}}, [{delay: 1m}, {throw: boom}]]}
events: [{at: 1h, skip: null}]
expect: {status: failed, fault: boom}
---
name: retry runs the faulted step again, with the same locals and key
workflow:
  name: test
  do: {for-each: {in: [5, 6], do: [{log: "${item}"}, {id: work, add: "${item}"}]}}
stand-ins: {work: [{result: a}, {fault: {code: down}}, {fault: {code: down}}, {result: b}]}
events: [{at: 1h, retry: true}, {at: 2h, retry: true}]
expect:
  output: [a, b]
  calls: {work: [{value: 5}, {value: 6}, {value: 6}, {value: 6}]}
  keys: {work: [1, 2, 2, 2]}
---
name: skip completes the faulted step with a result
workflow:
  name: test
  do: [{log: "${1 / 0}", as: n}, {add: "${n}"}]
events: [{at: 1h, skip: 4}]
expect: {output: 5}
---
name: cancel unwinds a faulted instance, and keeps its fault
workflow:
  name: test
  do: {parallel: [{try: {do: {delay: 1d}, finally: {log: cleaned}}}, [{delay: 1m}, {log: "${1 / 0}"}]]}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: expression, trace: [+1h log cleaned]}
---
name: other branches receive their events while a step is faulted
workflow:
  name: test
  do:
    parallel:
      - [{receive: q}, {log: message}]
      - [{delay: 20m}, {log: timer}]
      - [{id: work, add: 1}, {log: task}]
      - [{delay: 1m}, {log: "${1 / 0}"}]
stand-ins: {work: {after: 10m}}
events: [{at: 30m, send: q}, {at: 1h, skip: null}]
expect: {trace: [+10m work completed, +10m log task, +20m log timer, +30m log message]}
---
name: a fault in output faults the instance, with the work kept
workflow:
  name: test
  do: {add: 1, as: n}
  output: ${n.nope}
expect: {status: faulted, fault: {code: expression, step: output}}
---
name: skip then returns the output
workflow:
  name: test
  do: []
  output: ${1 / 0}
events: [{at: 1h, retry: true}, {at: 2h, skip: mended}]
expect: {output: mended, elapsed: 2h}
---
name: a fault in vars faults the instance before the first step
workflow:
  name: test
  vars: {n: "${1 / 0}"}
  do: {log: never}
expect: {status: faulted, fault: {code: expression, step: vars/n}, trace: []}
---
name: a step that faults is not also reported as cancelled
workflow:
  name: test
  do: {try: {do: {id: outer, sequence: [{id: inner, throw: boom}]}, catch: [{do: []}]}}
expect: {trace: [inner faulted boom, outer cancelled]}
---
name: a task's own permanent fault fails the instance
workflow:
  name: test
  do: {add: 9223372036854775807}
expect: {status: failed, fault: add.overflow}
---
name: an error converted by a task is retryable
workflow:
  name: test
  do: {flaky: 1}
expect: {status: faulted, fault: {code: flaky.failed, retryable: true, step: do/0}}
---
name: a task's argument of the wrong type is a fault
workflow:
  name: test
  do: {add: "${'one'}"}
expect: {status: faulted, fault: value.type}
