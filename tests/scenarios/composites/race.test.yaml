name: race completes with its result
workflow:
  name: test
  do:
    - race:
        - {wait: {delay: 9d}, do: {log: never}}
        - wait:
            - delay: 1m
            - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside race closes the step, and no later step runs
workflow:
  name: test
  do:
    - race:
        - {wait: {delay: 9d}, do: {log: never}}
        - wait:
            - delay: 1m
            - throw: boom
            - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled race closes only after its clean-up
workflow:
  name: test
  do:
    - race:
        - {wait: {delay: 9d}, do: {log: never}}
        - wait:
            - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
            - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while race is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - race:
        - {wait: {delay: 9d}, do: {log: never}}
        - wait:
            - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while race is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - race:
        - {wait: {delay: 9d}, do: {log: never}}
        - wait:
            - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: the losers are cancelled and awaited before the winner's steps run
workflow:
  name: test
  do:
    race:
      - wait: {try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}}
        do: {log: never}
      - wait: {receive: go}
        do: [{log: "won ${event}"}, {add: "${event}"}]
events: [{at: 1h, send: go, value: 4}]
expect: {output: 5, trace: [+1h1m log cleaned, +1h1m log won 4]}
---
name: a fault in the winner's steps propagates, and no other branch runs
workflow:
  name: test
  do:
    race:
      - {wait: {delay: 1m}, do: {throw: boom}}
      - {wait: {delay: 2m}, do: {log: never}}
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: cancel propagates to the winner's steps
workflow:
  name: test
  do: {race: [{wait: {delay: 1m}, do: [{delay: 1d}, {log: never}]}]}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 1h, trace: []}
---
name: of two simultaneous waits, the first in source order wins
workflow:
  name: test
  do: {race: [{wait: {delay: 1m}, do: {log: first}}, {wait: {delay: 1m}, do: {log: never}}]}
expect: {trace: [log first]}
---
name: a fault in a loser's clean-up faults the step, and the winner runs once it is resolved
workflow:
  name: test
  do:
    race:
      - wait: {try: {do: {delay: 1d}, finally: {throw: stuck}}}
      - {wait: {delay: 1m}, do: {log: won}}
events: [{at: 1h, skip: null}]
expect: {trace: [+1h log won]}
