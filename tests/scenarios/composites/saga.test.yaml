name: saga completes with its result
workflow:
  name: test
  do:
    - saga:
        do:
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside saga closes the step, and no later step runs
workflow:
  name: test
  do:
    - saga:
        do:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled saga closes only after its clean-up
workflow:
  name: test
  do:
    - saga:
        do:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while saga is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - saga:
        do:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while saga is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - saga:
        do:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: a fault undoes the completed steps sequentially, newest first
workflow:
  name: test
  do:
    saga:
      - {add: 1, undo: [{delay: 1m}, {log: undo a}]}
      - {add: 2, undo: [{delay: 1m}, {log: undo b}]}
      - {throw: boom, undo: {log: never}}
      - {add: 3, undo: {log: never}}
expect: {status: failed, fault: boom, trace: [+1m log undo b, +2m log undo a]}
---
name: a completed saga runs no undo after a later fault
workflow:
  name: test
  do: [{saga: [{add: 1, undo: {log: never}}]}, {throw: boom}]
expect: {status: failed, trace: []}
---
name: a cancel runs the undos
workflow:
  name: test
  do: {saga: [{add: 1, undo: {log: undo a}}, {delay: 1d}]}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h log undo a]}
---
name: running undos are shielded from a cancel
workflow:
  name: test
  do:
    saga:
      - {add: 1, undo: [{delay: 1h}, {log: undo a}]}
      - {add: 2, undo: [{delay: 1h}, {log: undo b}]}
      - throw: boom
events: [{at: 30m, cancel: true}, {at: 90m, cancel: true}]
expect: {status: cancelled, fault: boom, trace: [+1h log undo b, +2h log undo a]}
---
name: a fault in an undo faults the step and bypasses handlers
workflow:
  name: test
  do:
    try:
      do: {saga: [{add: 1, undo: {log: never}}, {add: 2, undo: {throw: stuck}}, {throw: boom}]}
      catch: [{do: {log: never}}]
expect: {status: faulted, fault: stuck, trace: []}
---
name: a faulted undo is retried with the same key, and the remaining undos run
workflow:
  name: test
  do: {saga: [{add: 1, undo: {log: undo a}}, {add: 2, undo: {id: refund, add: 0}}, {throw: boom}]}
stand-ins: {refund: [{fault: {code: down}}, {result: 0}]}
events: [{at: 1h, retry: true}]
expect:
  status: failed
  fault: boom
  keys: {refund: [1, 1]}
  trace: [refund faulted down, +1h refund completed, +1h log undo a]
---
name: a skip abandons a faulted undo step, and the rest run
workflow:
  name: test
  do: {saga: [{add: 1, undo: {log: undo a}}, {add: 2, undo: {throw: stuck}}, {throw: boom}]}
events: [{at: 1h, cancel: true}, {at: 2h, skip: null}]
expect: {status: cancelled, fault: boom, trace: [+2h log undo a]}
---
name: an undo can contain a retry
workflow:
  name: test
  do: {saga: [{add: 1, undo: {retry: {do: {id: refund, add: 0}}}}, {throw: boom}]}
stand-ins: {refund: [{fault: {code: down}}, {result: 0}]}
expect: {status: failed, fault: boom, calls: {refund: 2}}
