name: undos run in reverse completion order, across branches and items
workflow:
  name: test
  do:
    saga:
      - parallel:
          - for-each: {in: [4, 1], concurrency: 2, do: {delay: "${item}m", undo: {log: "undo ${item}"}}}
          - [{delay: 2m, undo: {log: undo 2}}, {delay: 1m, undo: {log: undo 3}}]
      - throw: boom
expect: {status: failed, trace: [log undo 4, log undo 3, log undo 2, log undo 1]}
---
name: an undo captures locals at registration, and reads vars when it runs
workflow:
  name: test
  vars: {shared: 1}
  do:
    saga:
      - set: {own: 1}
      - {add: 6, as: result, undo: {log: "${own} ${result} ${shared}"}}
      - set: {own: 2, result: 0, shared: 2}
      - throw: boom
expect: {status: failed, trace: [log 1 7 2]}
---
name: an undo keeps a large value that nothing else refers to
workflow:
  name: test
  do:
    saga:
      - set: {large: "${'x' * 5000}"}
      - {add: 1, undo: {log: "${large | length}"}}
      - set: {large: null}
      - delay: 1m
      - throw: boom
expect: {status: failed, trace: [log 5000]}
---
name: a step's undo replaces those inside it
workflow:
  name: test
  do:
    saga:
      - sequence: [{add: 1, undo: {log: never}}]
        undo: {log: undo whole}
      - throw: boom
expect: {status: failed, trace: [log undo whole]}
---
name: an incomplete step keeps the undos of its nested steps
workflow:
  name: test
  do:
    saga:
      - sequence: [{add: 1, undo: {log: undo part}}, {throw: boom}]
        undo: {log: never}
expect: {status: failed, trace: [log undo part]}
---
name: a step repeated under the same key is undone once
workflow:
  name: test
  do:
    saga:
      - retry: {attempts: 2, when: true, do: [{add: 1, undo: {log: "undo ${attempt}"}}, {throw: boom}]}
expect: {status: failed, trace: [log undo 2]}
---
name: a completed inner saga passes its undos to the outer saga in order
workflow:
  name: test
  do:
    saga:
      - parallel:
          - saga: [{delay: 1m, undo: {log: undo 1}}, {delay: 2m, undo: {log: undo 3}}]
          - [{delay: 2m, undo: {log: undo 2}}, {delay: 2m, undo: {log: undo 4}}]
      - throw: boom
expect: {status: failed, trace: [log undo 4, log undo 3, log undo 2, log undo 1]}
---
name: an inner saga that fails undoes only its own, and only once
workflow:
  name: test
  do:
    saga:
      - {add: 1, undo: {log: undo outer}}
      - try:
          do: {saga: [{add: 2, undo: {log: undo inner}}, {throw: first}]}
          catch: [{do: {log: caught}}]
      - throw: second
expect: {status: failed, fault: second, trace: [log undo inner, log caught, log undo outer]}
---
name: a task with an undo is awaited on cancel, and then undone
workflow:
  name: test
  do: {saga: [{id: charge, add: 1, as: receipt, undo: {log: "refund ${receipt}"}}, {log: never}]}
stand-ins: {charge: {after: 2h, result: r1}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+2h charge completed, +2h log refund r1]}
---
name: a task without an undo is aborted on cancel
workflow:
  name: test
  do: {saga: [{id: charge, add: 1}]}
stand-ins: {charge: {after: 2h}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h charge cancelled]}
---
name: a retried task inside a step with an undo is awaited too
workflow:
  name: test
  do: {saga: [{retry: {do: {id: charge, add: 1}}, undo: {log: refund}}]}
stand-ins: {charge: {after: 2h}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+2h charge completed, +2h log refund]}
---
name: a cancelled step with an undo starts no further task
workflow:
  name: test
  do: {saga: [{sequence: [{id: first, add: 1}, {id: second, add: 2}], undo: {log: never}}]}
stand-ins: {first: {after: 2h}, second: {result: 0}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 2h, calls: {second: 0}}
---
name: a step with an undo that only waits is cancelled immediately
workflow:
  name: test
  do: {saga: [{delay: 1d, undo: {log: never}}]}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 1h, trace: []}
---
name: another branch's fault waits for a task with an undo
workflow:
  name: test
  do: {saga: {do: {parallel: [{id: charge, add: 1, undo: {log: refund}}, [{delay: 1m}, {throw: boom}]]}}}
stand-ins: {charge: {after: 1h}}
expect: {status: failed, fault: boom, trace: [+1h charge completed, +1h log refund]}
---
name: work that has been undone gets a new key, and so does its undo
workflow:
  name: test
  do:
    retry:
      do:
        saga:
          - {id: charge, add: 1, undo: {id: refund, add: 0}}
          - {id: ship, add: 2}
stand-ins:
  charge: {result: 0}
  refund: {result: 0}
  ship: [{fault: {code: down}}, {fault: {code: down}}, {result: 0}]
expect: {keys: {charge: [1, 2, 3], refund: [1, 2], ship: [1, 1, 1]}}
---
name: a saga that has undone its work fails instead of waiting for a retry
workflow:
  name: test
  do: {saga: [{id: charge, add: 1, undo: []}, {id: ship, add: 2}]}
stand-ins: {charge: {result: 0}, ship: [{fault: {code: down}}, {result: shipped}]}
expect: {status: failed, fault: down, calls: {charge: 1}}
---
name: terminate undoes nothing
workflow:
  name: test
  do: {saga: [{add: 1, undo: {log: never}}, {terminate: enough}]}
expect: {status: terminated, trace: []}
---
name: no new task starts while a cancel awaits a task
workflow:
  name: test
  do:
    try:
      do:
        saga:
          - sequence: [{id: pay, add: 1}, {record-set: {list: l, key: k, value: late}}, {delay: 1d}]
            undo: {log: undone}
      finally: [{record-get: {list: l, key: k}, as: got}, {log: "${got}"}]
stand-ins: {pay: {after: 1h}}
events: [{at: 1m, cancel: true}]
expect: {status: cancelled, trace: [pay completed, log null]}
---
name: a loop of requests with an undo can be timed out
workflow:
  name: test
  vars: {n: 0}
  do:
    saga:
      - race:
          - wait: {receive: stop}
          - wait:
              while:
                test: ${n < 50}
                do: [{set: {n: "${n + 1}"}}, {if: {test: "${n == 2}", then: {send: stop}}}, {emit: tick}]
              undo: {log: undone}
  output: ${n}
expect: {output: 3, trace: []}
---
name: an undo captures an item that shadows a shared variable
workflow:
  name: test
  vars: {item: shared}
  do:
    saga:
      - for-each: {in: [a, b], do: {set: {}, undo: {log: "undo ${item}"}}}
      - throw: boom
expect: {status: failed, trace: [log undo b, log undo a]}
---
name: many large faults do not stop a saga from undoing
workflow:
  name: test
  do:
    saga:
      - {set: {}, undo: {log: undone}}
      - for-each:
          in: ${range(6)}
          concurrency: 6
          do: {try: {do: {throw: {code: bad, message: "${index}", data: "${'x' * 200000}"}}, finally: {delay: 1s}}}
expect: {status: failed, fault: bad, trace: [log undone]}
