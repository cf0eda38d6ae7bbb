name: parallel completes with its result
workflow:
  name: test
  do:
    - parallel:
        - add: 0
        - sequence:
            - delay: 1m
            - add: 1
expect: {output: [1, 2], elapsed: 1m}
---
name: a fault inside parallel closes the step, and no later step runs
workflow:
  name: test
  do:
    - parallel:
        - add: 0
        - sequence:
            - delay: 1m
            - throw: boom
            - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled parallel closes only after its clean-up
workflow:
  name: test
  do:
    - parallel:
        - add: 0
        - sequence:
            - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
            - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while parallel is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - parallel:
        - add: 0
        - sequence:
            - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while parallel is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - parallel:
        - add: 0
        - sequence:
            - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: branches wait concurrently, and the results are in source order
workflow:
  name: test
  do: {parallel: [[{delay: 3m}, {add: 1}], [{delay: 2m}, {add: 2}], []]}
expect: {output: [2, 3, null], elapsed: 3m}
---
name: no branches return an empty list
workflow:
  name: test
  do: {parallel: []}
expect: {output: []}
---
name: a fault cancels the other branches, and is handled only after their clean-up
workflow:
  name: test
  do:
    try:
      do:
        parallel:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - [{delay: 1h}, {throw: boom}]
      catch: [{do: {log: "caught ${fault.code}"}}]
expect: {trace: [+1h1m log cleaned, +1h1m log caught boom]}
---
name: a fault in another branch's clean-up is attached to the first
workflow:
  name: test
  do:
    try:
      do:
        parallel:
          - try: {do: {delay: 1d}, finally: {throw: second}}
          - [{delay: 1h}, {throw: first}]
      catch: [{do: {log: "${fault.code}, then ${fault.suppressed[0].code}"}}]
expect: {trace: ["log first, then second"]}
