name: if completes with its result
workflow:
  name: test
  do:
    - if:
        test: true
        else: {log: never}
        then:
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside if closes the step, and no later step runs
workflow:
  name: test
  do:
    - if:
        test: true
        else: {log: never}
        then:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled if closes only after its clean-up
workflow:
  name: test
  do:
    - if:
        test: true
        else: {log: never}
        then:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while if is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - if:
        test: true
        else: {log: never}
        then:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while if is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - if:
        test: true
        else: {log: never}
        then:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: a false test runs else, or returns null
workflow:
  name: test
  do:
    - {if: {test: "${1 > 2}", then: {add: 1}, else: {add: 10}}, as: other}
    - {if: {test: false, then: {add: 1}}, as: neither}
  output: ["${other}", "${neither}"]
expect: {output: [11, null]}
---
name: a non-boolean test faults the if step
workflow:
  name: test
  do: {id: choice, if: {test: "${'yes'}", then: {log: never}, else: {log: never}}}
expect: {status: faulted, fault: {code: value.type, step: choice}}
