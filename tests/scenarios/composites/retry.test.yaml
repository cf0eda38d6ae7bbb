name: retry completes with its result
workflow:
  name: test
  do:
    - retry:
        do:
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside retry closes the step, and no later step runs
workflow:
  name: test
  do:
    - retry:
        do:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled retry closes only after its clean-up
workflow:
  name: test
  do:
    - retry:
        do:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while retry is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - retry:
        do:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while retry is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - retry:
        do:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: a body that faults is retried with the same key and exponential back-off
workflow:
  name: test
  do: {retry: {attempts: 4, do: [{log: "${attempt}"}, {id: work, add: 1}]}}
stand-ins: {work: [{fault: {code: down}}, {fault: {code: down}}, {fault: {code: down}}, {result: up}]}
expect: {output: up, elapsed: 7s, keys: {work: [1, 1, 1, 1]}}
---
name: the last fault propagates unchanged when attempts are exhausted
workflow:
  name: test
  do: {retry: {do: {id: work, throw: {code: down, data: "${attempt}", retryable: true}}}}
expect: {status: faulted, fault: {code: down, data: 3, step: work}, elapsed: 3s}
---
name: one attempt means no retry
workflow:
  name: test
  do: {retry: {attempts: 1, do: {throw: {code: down, retryable: true}}}}
expect: {status: faulted, fault: down, elapsed: 0s}
---
name: when overrides the fault's retryable flag
workflow:
  name: test
  do:
    retry:
      attempts: 9
      when: ${fault.code == 'first'}
      do: {throw: {code: "${'first' if attempt < 3 else 'second'}", retryable: "${attempt >= 3}"}}
expect: {status: faulted, fault: second, elapsed: 3s}
---
name: max-delay caps the wait
workflow:
  name: test
  do: {retry: {attempts: 4, delay: 1m, backoff: 10, max-delay: 15m, do: [{log: go}, {throw: down}], when: true}}
expect: {status: failed, trace: [+0s log go, +1m log go, +11m log go, +26m log go]}
---
name: delay is re-evaluated for each attempt
workflow:
  name: test
  do: {retry: {delay: "${fault.data}m", backoff: 1, when: true, do: {throw: {code: down, data: "${attempt * 5}"}}}}
expect: {status: failed, elapsed: 15m}
---
name: Retry-After lengthens the wait, even past max-delay, and never shortens it
workflow:
  name: test
  do: {retry: {delay: 1m, max-delay: 2m, do: {id: work, add: 1}}}
stand-ins: {work: [{fault: {code: busy, retry-after: 1h}}, {fault: {code: busy, retry-after: 1s}}, {result: 0}]}
expect: {elapsed: 1h2m}
---
name: jitter subtracts at most its fraction of the delay
workflow:
  name: test
  vars: {began: "${now()}"}
  do:
    - retry: {attempts: 11, delay: 100s, backoff: 1, jitter: 0.5, until: "${attempt == 11}", do: []}
    - set: {took: "${now() | since(began)}"}
  output: ${500 < took < 1000}
expect: {output: true}
---
name: until polls, each time with a new key
workflow:
  name: test
  do: {retry: {attempts: 9, until: "${result == 'ready'}", do: {id: poll, add: 1}}}
stand-ins: {poll: [{result: no}, {fault: {code: down}}, {result: no}, {result: ready}]}
expect: {output: ready, keys: {poll: [1, 2, 2, 3]}}
---
name: polling that exhausts its attempts raises retry.exhausted
workflow:
  name: test
  do: {retry: {until: false, do: []}}
expect: {status: faulted, fault: retry.exhausted, elapsed: 3s}
---
name: a cancel during an attempt waits for the body, and starts no other
workflow:
  name: test
  do: {retry: {when: true, do: [{log: "${attempt}"}, {try: {do: {delay: 1d}, finally: {delay: 1m}}}]}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 1h1m, trace: [log 1]}
---
name: a cancel during back-off ends it immediately
workflow:
  name: test
  do: {retry: {delay: 1d, when: true, do: [{log: "${attempt}"}, {throw: down}]}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 1h, trace: [log 1]}
---
name: a cancel during back-off leaves no timer behind
workflow:
  name: test
  do:
    - race:
        - wait: {retry: {delay: 1d, when: true, do: [{log: "${attempt}"}, {throw: down}]}}
        - wait: {delay: 1h}
    - receive: never
expect: {status: waiting, elapsed: 1h, trace: [log 1]}
---
name: a cancel while a failed attempt unwinds starts no other
workflow:
  name: test
  do:
    retry:
      when: true
      do:
        parallel:
          - try: {do: {delay: 1d}, finally: {delay: 2h}}
          - [{log: "${attempt}"}, {delay: 1m}, {throw: down}]
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: down, elapsed: 2h1m, trace: [log 1]}
---
name: a fault in when is raised at the retry step, and suppresses the body's fault
workflow:
  name: test
  do: {id: again, retry: {when: "${fault.data.nope}", do: {throw: down}}}
expect: {status: faulted, fault: {code: expression, step: again, suppressed: [{code: down}]}}
---
name: nested retries multiply their attempts, and attempt refers to the innermost retry
workflow:
  name: test
  do: {retry: {attempts: 2, when: true, do: {retry: {attempts: 2, when: true, do: [{log: "${attempt}"}, {throw: down}]}}}}
expect: {status: failed, trace: [log 1, log 2, log 1, log 2]}
---
name: a timeout inside limits each attempt
workflow:
  name: test
  do: {retry: {attempts: 2, do: {timeout: {after: 1m, do: {receive: never}}}}}
expect: {status: faulted, fault: timeout, elapsed: 2m1s}
