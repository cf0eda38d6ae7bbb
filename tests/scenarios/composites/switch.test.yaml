name: switch completes with its result
workflow:
  name: test
  do:
    - switch:
        cases:
          - {test: false, do: {log: never}}
          - test: true
            do:
              - delay: 1m
              - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside switch closes the step, and no later step runs
workflow:
  name: test
  do:
    - switch:
        cases:
          - {test: false, do: {log: never}}
          - test: true
            do:
              - delay: 1m
              - throw: boom
              - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled switch closes only after its clean-up
workflow:
  name: test
  do:
    - switch:
        cases:
          - {test: false, do: {log: never}}
          - test: true
            do:
              - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
              - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while switch is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - switch:
        cases:
          - {test: false, do: {log: never}}
          - test: true
            do:
              - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while switch is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - switch:
        cases:
          - {test: false, do: {log: never}}
          - test: true
            do:
              - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: only the first true case runs, and later tests are not evaluated
workflow:
  name: test
  do:
    switch:
      - {test: true, do: {log: first}}
      - {test: "${1 / 0 > 0}", do: {log: never}}
expect: {trace: [log first]}
---
name: with no true case else runs, or the result is null
workflow:
  name: test
  do:
    - {switch: {cases: [{test: false, do: {add: 1}}], else: {add: 10}}, as: other}
    - {switch: [{test: false, do: {add: 1}}], as: neither}
  output: ["${other}", "${neither}"]
expect: {output: [11, null]}
---
name: a fault in a case's test is raised at the switch
workflow:
  name: test
  do: {id: choice, switch: {cases: [{test: "${1 / 0 > 0}", do: {log: never}}], else: {log: never}}}
expect: {status: faulted, fault: {code: expression, step: choice}}
