name: quorum completes with its result
workflow:
  name: test
  do:
    - quorum:
        need: 2
        branches:
          - []
          - sequence:
              - delay: 1m
              - add: 1
expect: {output: [null, 2], elapsed: 1m}
---
name: a fault inside quorum closes the step, and no later step runs
workflow:
  name: test
  do:
    - quorum:
        need: 2
        branches:
          - []
          - sequence:
              - delay: 1m
              - throw: boom
              - log: never
    - log: never
expect: {status: failed, fault: quorum.unreachable, elapsed: 1m, trace: []}
---
name: a cancelled quorum closes only after its clean-up
workflow:
  name: test
  do:
    - quorum:
        need: 2
        branches:
          - []
          - sequence:
              - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
              - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while quorum is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - quorum:
        need: 2
        branches:
          - []
          - sequence:
              - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while quorum is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - quorum:
        need: 2
        branches:
          - []
          - sequence:
              - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: quorum returns the accepted results in completion order, and cancels the rest
workflow:
  name: test
  do:
    quorum:
      need: 2
      accept: ${result != 'no'}
      branches: [{receive: a}, {receive: b}, {receive: c}, {id: d, receive: d}]
events: [{at: 1m, send: c, value: C}, {at: 2m, send: b, value: no}, {at: 3m, send: a, value: A}]
expect: {output: [C, A], trace: [+3m d cancelled]}
---
name: quorum faults as soon as need is unreachable
workflow:
  name: test
  do: {quorum: {need: 2, accept: "${result}", branches: [{receive: a}, [{delay: 2m}, {throw: boom}], {receive: c}]}}
events: [{at: 1m, send: a, value: false}]
expect: {status: failed, fault: {code: quorum.unreachable, data: {accepted: 0, need: 2, faults: [boom]}}, elapsed: 2m}
---
name: quorum tolerates a faulted branch while need is reachable
workflow:
  name: test
  do: {quorum: {need: 1, branches: [{throw: {code: down, retryable: true}}, [{delay: 1m}, {add: 1}]]}}
expect: {output: [2]}
---
name: accept has the branch's index in scope
workflow:
  name: test
  do: {quorum: {need: 1, accept: "${index == 1}", branches: [{add: 0}, [{delay: 1m}, {add: 1}]]}}
expect: {output: [2]}
---
name: a fault in accept is raised at the quorum step
workflow:
  name: test
  do: {id: vote, quorum: {need: 1, accept: "${result.nope}", branches: [{add: 1}, {delay: 1d}]}}
expect: {status: faulted, fault: {code: expression, step: vote}}
