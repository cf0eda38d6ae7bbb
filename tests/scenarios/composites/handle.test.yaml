name: handle completes with its result
workflow:
  name: test
  do:
    - handle:
        events: [{wait: {receive: ping}, do: {log: never}}]
        do:
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside handle closes the step, and no later step runs
workflow:
  name: test
  do:
    - handle:
        events: [{wait: {receive: ping}, do: {log: never}}]
        do:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled handle closes only after its clean-up
workflow:
  name: test
  do:
    - handle:
        events: [{wait: {receive: ping}, do: {log: never}}]
        do:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while handle is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - handle:
        events: [{wait: {receive: ping}, do: {log: never}}]
        do:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while handle is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - handle:
        events: [{wait: {receive: ping}, do: {log: never}}]
        do:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: events are handled sequentially and repeatedly
workflow:
  name: test
  do:
    handle:
      do: {delay: 1d}
      events:
        - {wait: {receive: a}, do: [{log: "a ${event}"}, {delay: 10m}]}
        - {wait: {receive: b}, do: [{log: "b ${event}"}, {delay: 10m}]}
events: [{at: 1m, send: a, value: 1}, {at: 2m, send: b, value: 2}, {at: 3m, send: a, value: 3}]
expect: {trace: [+1m log a 1, +11m log b 2, +21m log a 3], elapsed: 1d}
---
name: a timer event recurs until the body ends
workflow:
  name: test
  do: {handle: {do: {receive: answer}, events: [{wait: {delay: 1d}, do: {log: remind}}]}}
events: [{at: 60h, send: answer, value: yes}]
expect: {output: yes, elapsed: 60h, trace: [+1d log remind, +2d log remind]}
---
name: a running handler completes, and a dequeued event is still handled
workflow:
  name: test
  do:
    handle:
      do: [{delay: 5m}, {add: 1}]
      events:
        - {wait: {receive: a}, do: [{delay: 10m}, {log: a}]}
        - {wait: {receive: b}, do: {log: b}}
events: [{at: 1m, send: a}, {at: 2m, send: b}]
expect: {output: 2, trace: [+11m log a, +11m log b]}
---
name: a message accepted after the body ends stays in its queue
workflow:
  name: test
  do:
    - handle: {do: {delay: 5m}, events: [{wait: {receive: a}, do: {delay: 10m}}]}
    - receive: a
events: [{at: 1m, send: a, value: 1}, {at: 6m, send: a, value: 2}]
expect: {output: 2}
---
name: each handler run gets new idempotency keys
workflow:
  name: test
  do: {handle: {do: {delay: 1h}, events: [{wait: {receive: a}, do: {id: work, add: 1}}]}}
stand-ins: {work: {result: 0}}
events: [{at: 1m, send: a}, {at: 2m, send: a}]
expect: {keys: {work: [1, 2]}}
---
name: a fault in a handler cancels the body
workflow:
  name: test
  do: {handle: {do: {id: body, delay: 1d}, events: [{wait: {delay: 1m}, do: {throw: boom}}]}}
expect: {status: failed, fault: boom, trace: [+1m body cancelled]}
---
name: cancel propagates to a running handler
workflow:
  name: test
  do: {handle: {do: {delay: 1d}, events: [{wait: {delay: 1m}, do: [{delay: 9h}, {log: never}]}]}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, elapsed: 1h, trace: []}
---
name: every message that was accepted before the body ended is handled
workflow:
  name: basket
  vars: {items: 0}
  do:
    handle:
      do: {receive: checkout}
      events:
        - wait: {receive: add}
          do: [{delay: 2s}, {set: {items: "${items + 1}"}}]
  output: ${items}
events:
  - {send: add}
  - {send: add}
  - {send: add}
  - {at: 1s, send: checkout}
expect: {output: 3, elapsed: 6s}
---
name: a message that is accepted after the body ended is not handled
workflow:
  name: basket
  vars: {items: 0}
  do:
    handle:
      do: {receive: checkout}
      events:
        - wait: {receive: add}
          do: [{delay: 2s}, {set: {items: "${items + 1}"}}]
  output: ${items}
events:
  - {send: add}
  - {send: add}
  - {send: add}
  - {at: 1s, send: checkout}
  - {at: 1500ms, send: add}
expect: {output: 3}
---
name: the backlog is handled when the body completes immediately
workflow:
  name: basket
  vars: {items: 0}
  do:
    handle:
      do: {log: done}
      events:
        - wait: {receive: add}
          do: [{set: {items: "${items + 1}"}}]
  output: ${items}
events:
  - {send: add}
  - {send: add}
  - {send: add}
expect: {output: 3}
---
name: a wait that completes immediately does not restart after the body ends
workflow:
  name: basket
  vars: {items: 0}
  do:
    handle:
      do: {receive: checkout}
      events:
        - wait: {log: ready}
          do: [{delay: 2s}, {set: {items: "${items + 1}"}}]
  output: ${items}
events: {at: 1s, send: checkout}
expect: {output: 1, elapsed: 2s}
---
name: a wait that has dequeued a message finishes after the body ended
workflow:
  name: basket
  do:
    handle:
      do: {delay: 1s}
      events:
        - wait:
            - {receive: add, as: item}
            - {id: look-up, http: "https://shop.example.com/items/${item}"}
          do: {id: reserve, http: {url: "https://shop.example.com/reservations", body: {item: "${item}"}}}
stand-ins:
  look-up: {result: ok, after: 100ms}
  reserve: {result: ok, after: 2s}
events:
  - {send: add, value: a}
  - {send: add, value: b}
  - {send: add, value: c}
expect:
  calls: {reserve: [{body: {item: a}}, {body: {item: b}}, {body: {item: c}}]}
