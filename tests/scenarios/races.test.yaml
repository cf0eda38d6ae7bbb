name: a receive that has timed out does not consume the next message
workflow:
  name: test
  do:
    - try: {do: {receive: {queue: q, timeout: 1m}}, catch: [{code: receive.timeout, do: {delay: 1h}}]}
    - receive: q
events: [{at: 2m, send: q, value: mine}]
expect: {output: mine}
---
name: a receive cancelled by a timeout does not consume the next message
workflow:
  name: test
  do:
    - try: {do: {timeout: {after: 1m, do: {receive: q}}}, catch: [{code: timeout, do: {delay: 1h}}]}
    - receive: q
events: [{at: 2m, send: q, value: mine}]
expect: {output: mine}
---
name: a race's loser does not consume a queued message
workflow:
  name: test
  do:
    - delay: 1h
    - {race: [{wait: {receive: a}}, {wait: {receive: b}}], as: first}
    - {receive: a, as: second}
  output: ["${first}", "${second}"]
events: [{at: 1m, send: b, value: B}, {at: 2m, send: a, value: A}]
expect: {output: [B, A]}
---
name: a race's loser does not consume a message during its clean-up
workflow:
  name: test
  do:
    - race:
        - wait: {try: {do: {receive: q}, finally: {delay: 1h}}}
        - wait: {delay: 1m}
    - receive: q
events: [{at: 2m, send: q, value: mine}]
expect: {output: mine}
---
name: a race's loser is cancelled
workflow:
  name: test
  do:
    - race:
        - wait: {while: {test: true, do: [{delay: 1m}, {log: tick}]}}
        - wait: {id: work, add: 1}
        - wait: {delay: 150s}
    - delay: 1d
stand-ins: {work: {after: 1h}}
expect: {trace: [+1m log tick, +2m log tick, +150s work cancelled]}
---
name: a message accepted at the deadline precedes the timer
workflow:
  name: test
  do: {receive: {queue: q, timeout: 1h}}
events: [{at: 1h, send: q, value: in time}]
expect: {output: in time}
---
name: a message accepted before the deadline precedes the timer in a late turn
workflow:
  name: test
  do: {receive: {queue: q, timeout: 1h}}
events: [{at: 1m, suspend: ""}, {at: 59m, send: q, value: in time}, {at: 1d, resume: true}]
expect: {output: in time}
---
name: a message accepted after the deadline follows the timer
workflow:
  name: test
  do: {receive: {queue: q, timeout: 1h}}
events: [{at: 1m, suspend: ""}, {at: 61m, send: q}, {at: 1d, resume: true}]
expect: {status: faulted, fault: receive.timeout}
---
name: a task result from before the deadline precedes the timer in a late turn
workflow:
  name: test
  do: {timeout: {after: 1h, do: {id: work, add: 1}}}
stand-ins: {work: {after: 30m, result: in time}}
events: [{at: 1m, suspend: ""}, {at: 1d, resume: true}]
expect: {output: in time}
---
name: of two simultaneous faults, the second is reported or never raised
workflow:
  name: test
  do: {parallel: [[{delay: 1m}, {throw: first}], [{delay: 1m}, {log: never}, {throw: second}]]}
expect: {status: failed, fault: first, trace: []}
---
name: a cycle of empty states does not starve message delivery
workflow:
  name: test
  do:
    race:
      - wait: {state-machine: {start: a, states: {a: {transitions: [{to: a}]}}}}
      - wait: {receive: stop}
events: [{send: stop, value: stopped}]
expect: {output: stopped}
