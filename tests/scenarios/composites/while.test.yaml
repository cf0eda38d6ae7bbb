name: while completes with its result
workflow:
  name: test
  do:
    - while:
        test: ${round is not defined}
        do:
          - set: {round: 1}
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside while closes the step, and no later step runs
workflow:
  name: test
  do:
    - while:
        test: ${round is not defined}
        do:
          - set: {round: 1}
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled while closes only after its clean-up
workflow:
  name: test
  do:
    - while:
        test: ${round is not defined}
        do:
          - set: {round: 1}
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while a while loop is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - while:
        test: ${round is not defined}
        do:
          - set: {round: 1}
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while a while loop is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - while:
        test: ${round is not defined}
        do:
          - set: {round: 1}
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: each iteration gets new idempotency keys
workflow:
  name: test
  vars: {n: 0}
  do: {while: {test: "${n < 3}", do: [{id: work, add: "${n}"}, {set: {n: "${n + 1}"}}]}}
stand-ins: {work: {result: 0}}
expect: {calls: {work: [{value: 0}, {value: 1}, {value: 2}]}, keys: {work: [1, 2, 3]}}
---
name: an initially false test returns null
workflow:
  name: test
  do: {while: {test: false, do: {log: never}}}
expect: {output: null, trace: []}
---
name: a fault in a later test is raised at the loop
workflow:
  name: test
  vars: {n: 2}
  do: {id: loop, while: {test: "${4 / n > 0}", do: {set: {n: "${n - 1}"}}}}
expect: {status: faulted, fault: {code: expression, step: loop}}
