name: timeout completes with its result
workflow:
  name: test
  do:
    - timeout:
        after: 9d
        do:
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside timeout closes the step, and no later step runs
workflow:
  name: test
  do:
    - timeout:
        after: 9d
        do:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled timeout closes only after its clean-up
workflow:
  name: test
  do:
    - timeout:
        after: 9d
        do:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while timeout is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - timeout:
        after: 9d
        do:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while timeout is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - timeout:
        after: 9d
        do:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: an expired timeout cancels and awaits its steps, and then raises the fault
workflow:
  name: test
  do: {timeout: {after: 1h, do: {try: {do: {delay: 1d}, finally: {delay: 1m}}}}}
expect: {status: faulted, fault: {code: timeout, retryable: true}, elapsed: 1h1m}
---
name: a running task is aborted
workflow:
  name: test
  do: {timeout: {after: 1m, do: {id: work, add: 1}}}
stand-ins: {work: {after: 1h}}
expect: {status: faulted, fault: timeout, trace: [+1m work cancelled]}
---
name: a nested handler does not catch the timeout
workflow:
  name: test
  do: {timeout: {after: 1m, do: {try: {do: {delay: 1d}, catch: [{do: {log: never}}]}}}}
expect: {status: faulted, fault: timeout, trace: []}
---
name: the earlier of two nested timeouts fires
workflow:
  name: test
  do: {id: outer, timeout: {after: 1m, do: {id: inner, timeout: {after: 1h, do: {delay: 1d}}}}}
expect: {status: faulted, trace: [+1m inner cancelled, +1m outer faulted timeout]}
---
name: an invalid duration faults before the steps start
workflow:
  name: test
  do: {timeout: {after: "${5}", do: {log: never}}}
expect: {status: faulted, fault: value.type, trace: []}
