name: call returns the child's output, and the child can read only its input
workflow:
  name: test
  do: {call: {workflow: child, input: {n: 4}}}
workflows: [{name: child, inputs: {n: {type: integer}}, do: [{delay: 1m}, {add: "${input.n}"}]}]
expect: {output: 5, elapsed: 1m}
---
name: the child's fault is raised in the caller
workflow:
  name: test
  do: [{call: child}, {log: never}]
workflows: [{name: child, do: {try: {do: {throw: {code: boom, data: 7}}, finally: {log: cleaned}}}}]
expect: {status: failed, fault: {code: boom, data: 7}, trace: ["[child] log cleaned"]}
---
name: a handler in the caller catches a retryable fault, once the child has unwound
workflow:
  name: test
  do: {try: {do: {call: child}, catch: [{do: {log: "caught ${fault.code}"}}]}}
workflows:
  - name: child
    do:
      parallel:
        - try: {do: {delay: 1d}, finally: [{log: cleaning}, {delay: 1m}]}
        - [{delay: 1h}, {throw: {code: down, retryable: true}}]
expect: {trace: ["+1h [child] log cleaning", +1h1m log caught down]}
---
name: cancel propagates to the child, and the caller awaits its clean-up
workflow:
  name: test
  do: {id: outer, call: child}
workflows: [{name: child, do: {try: {do: {delay: 1d}, finally: [{log: cleaning}, {delay: 2h}]}}}]
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: ["+1h [child] log cleaning", +3h outer cancelled]}
---
name: a fault in the cancelled child's clean-up faults both instances until it is resolved
workflow:
  name: test
  do: {try: {do: {call: child}, catch: [{do: {log: never}}]}}
workflows: [{name: child, do: {try: {do: {delay: 1d}, finally: [{throw: stuck}, {log: cleaned}]}}}]
events: [{at: 1h, cancel: true}, {at: 2h, skip: null}]
expect: {status: cancelled, trace: ["+2h [child] log cleaned"]}
---
name: a fault raised during the child's cancellation is reported
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: {saga: {do: {id: work, add: 1, undo: {log: never}}}}}]
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 2h, trace: ["[child] work faulted late"]}
---
name: a faulted child faults its caller
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: {throw: {code: down, retryable: true}}}]
expect: {status: faulted, fault: down}
---
name: an operator's retry propagates through two calls to the faulted step
workflow:
  name: test
  do: {call: child}
workflows:
  - {name: child, do: {call: grandchild}}
  - {name: grandchild, do: [{log: once}, {id: work, add: 1}]}
stand-ins: {work: [{fault: {code: down}}, {result: up}]}
events: [{at: 1h, retry: true}]
expect:
  output: up
  keys: {work: [1, 1]}
  trace: ["[grandchild] log once", "[grandchild] work faulted down", "+1h [grandchild] work completed"]
---
name: an operator's skip applies to the child's faulted step
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: [{throw: {code: down, retryable: true}, as: n}, {add: "${n}"}]}]
events: [{at: 1h, skip: 4}]
expect: {output: 5}
---
name: cancel ends a faulted child and its caller
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: {parallel: [{id: other, delay: 1d}, {throw: {code: down, retryable: true}}]}}]
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: ["+1h [child] other cancelled"]}
---
name: a child's termination is reported to its caller
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: {terminate: enough}}]
expect: {status: failed, fault: call.terminated}
---
name: terminating the caller ends the child with no clean-up
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: {try: {do: {delay: 1d}, finally: {log: never}}}}]
events: [{at: 1h, terminate: enough}]
expect: {status: terminated, trace: []}
---
name: a child's outcome is retained while its caller is suspended
workflow:
  name: test
  do: {call: child}
workflows: [{name: child, do: [{delay: 1h}, {add: 1}]}]
events: [{at: 1m, suspend: ""}, {at: 2h, resume: true}]
expect: {output: 2, elapsed: 2h}
---
name: a child that loses a race is cancelled
workflow:
  name: test
  do: [{race: [{wait: {call: child}}, {wait: {delay: 1m}}]}, {delay: 1d}]
workflows: [{name: child, do: [{delay: 1h}, {log: never}]}]
expect: {trace: []}
---
name: a call without wait detaches the child and returns its id
workflow:
  name: test
  do:
    - {call: {workflow: child, wait: false}, as: child}
    - send: {to: "${child}", queue: go, value: hello}
workflows: [{name: child, do: [{receive: go, as: word}, {delay: 1h}, {log: "${word}"}]}]
expect: {elapsed: 0s, trace: ["+1h [child] log hello"]}
---
name: a call repeated after a fault reuses its idempotency keys
workflow:
  name: test
  do: {retry: {do: {call: child}}}
workflows: [{name: child, do: {id: work, add: 1}}]
stand-ins: {work: [{fault: {code: down}}, {result: up}]}
expect: {output: up, keys: {work: [1, 1]}}
---
name: a call repeated after the child's compensation gets new idempotency keys
workflow:
  name: test
  do: {retry: {do: {call: child}}}
workflows: [{name: child, do: {saga: [{id: charge, add: 1, undo: []}, {id: ship, add: 1}]}}]
stand-ins: {charge: {result: 0}, ship: [{fault: {code: down}}, {result: 0}]}
expect: {keys: {charge: [1, 2]}}
---
name: a call to an unknown workflow faults the call step
workflow:
  name: test
  do: {id: outer, call: nowhere}
expect: {status: faulted, fault: {code: call.refused, step: outer}}
---
name: an input that violates the schema starts no child
workflow:
  name: test
  do: {call: {workflow: child, input: {n: four}}}
workflows: [{name: child, inputs: {n: {type: integer}}, do: {log: never}}]
expect: {status: failed, fault: call.refused, trace: []}
---
name: unbounded recursion exceeds the call depth limit
workflow:
  name: test
  do: {call: test}
expect: {status: failed, fault: {code: call.refused, message: calls are nested past the limit of 64}}
---
name: a repeated callee can repeat its own calls
workflow: {name: test, do: {retry: {attempts: 2, when: true, do: {call: middle}}}}
workflows:
  - {name: middle, do: [{call: leaf}, {throw: boom}]}
  - {name: leaf, do: []}
expect: {status: failed, fault: boom}
---
name: a time in a named zone is a date-time
workflow: {name: test, do: {call: {workflow: child, input: {at: "${now() | zone('Europe/Berlin')}"}}}}
workflows: [{name: child, inputs: {at: {format: date-time}}, do: [], output: "${input.at | date('%FT%T%:z')}"}]
expect: {output: "2030-01-01T01:00:00+01:00"}
