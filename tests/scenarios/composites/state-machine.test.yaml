name: state-machine completes with its result
workflow:
  name: test
  do:
    - state-machine:
        start: busy
        states:
          done: {}
          busy:
            transitions: [{to: done}]
            enter:
              - delay: 1m
              - add: 1
expect: {output: done, elapsed: 1m}
---
name: a fault inside state-machine closes the step, and no later step runs
workflow:
  name: test
  do:
    - state-machine:
        start: busy
        states:
          done: {}
          busy:
            transitions: [{to: done}]
            enter:
              - delay: 1m
              - throw: boom
              - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled state-machine closes only after its clean-up
workflow:
  name: test
  do:
    - state-machine:
        start: busy
        states:
          done: {}
          busy:
            transitions: [{to: done}]
            enter:
              - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
              - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while state-machine is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - state-machine:
        start: busy
        states:
          done: {}
          busy:
            transitions: [{to: done}]
            enter:
              - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while state-machine is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - state-machine:
        start: busy
        states:
          done: {}
          busy:
            transitions: [{to: done}]
            enter:
              - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: a transition runs exit, do and enter with the event in scope
workflow:
  name: test
  do:
    state-machine:
      start: open
      states:
        open:
          enter: {log: "open ${event}"}
          exit: {log: "exit ${event}"}
          transitions:
            - {wait: {receive: close}, do: {log: "move ${event}"}, to: closed}
            - {wait: {delay: 1d}, to: expired}
        closed: {enter: {log: "closed ${event}"}}
        expired:
events: [{at: 1h, send: close, value: 7}]
expect: {output: closed, elapsed: 1h, trace: [log open null, log exit 7, log move 7, log closed 7]}
---
name: a false test restarts only its own wait
workflow:
  name: test
  do:
    state-machine:
      start: locked
      states:
        locked:
          enter: {log: locked}
          transitions:
            - {wait: {receive: code}, test: "${event == 42}", to: open}
            - {wait: {delay: 1d}, to: expired}
        open: {}
        expired: {}
events: [{at: 1h, send: code, value: 1}, {at: 23h, send: code, value: 2}]
expect: {output: expired, elapsed: 1d, trace: [log locked]}
---
name: a self-transition restarts every wait with new idempotency keys
workflow:
  name: test
  do:
    state-machine:
      start: alive
      states:
        alive:
          enter: {id: work, add: 1}
          transitions: [{wait: {receive: beat}, to: alive}, {wait: {delay: 1h}, to: dead}]
        dead: {}
stand-ins: {work: {result: 0}}
events: [{at: 50m, send: beat}, {at: 100m, send: beat}]
expect: {output: dead, elapsed: 160m, keys: {work: [1, 2, 3]}}
---
name: transitions without a wait are tested in order on entry
workflow:
  name: test
  vars: {n: 0}
  do:
    state-machine:
      start: count
      states:
        count:
          transitions:
            - {test: "${n == 3}", to: done}
            - {do: {set: {n: "${n + 1}"}}, to: count}
        done: {}
  output: ${n}
expect: {output: 3}
---
name: a state with no enabled transition faults the machine
workflow:
  name: test
  do: {state-machine: {start: a, states: {a: {transitions: [{test: false, to: a}]}}}}
expect: {status: failed, fault: state-machine.stuck}
---
name: a fault in a transition's steps ends the machine before the next state
workflow:
  name: test
  do:
    state-machine:
      start: a
      states:
        a: {transitions: [{wait: {delay: 1m}, do: {throw: boom}, to: b}]}
        b: {enter: {log: never}}
expect: {status: failed, fault: boom, trace: []}
---
name: a fault in a transition's test is raised at the machine
workflow:
  name: test
  do:
    id: machine
    state-machine: {start: a, states: {a: {transitions: [{wait: {delay: 1m}, test: "${event.nope}", to: a}]}}}
expect: {status: faulted, fault: {code: expression, step: machine}}
---
name: cancel stops the waits, and runs no exit
workflow:
  name: test
  do: {state-machine: {start: a, states: {a: {exit: {log: never}, transitions: [{wait: {receive: go}, to: a}]}}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: []}
---
name: queued messages each trigger one transition, in order of acceptance
workflow:
  name: test
  do:
    - delay: 1h
    - state-machine:
        start: a
        states:
          a: {transitions: [{wait: {receive: x}, to: wrong}, {wait: {receive: y}, to: b}]}
          b: {transitions: [{wait: {receive: y}, to: wrong}, {wait: {receive: x}, to: right}]}
          wrong: {}
          right: {}
events: [{at: 1m, send: y}, {at: 2m, send: x}, {at: 3m, send: y}]
expect: {output: right}
---
name: a message accepted before a deadline precedes the timer across empty states
workflow:
  name: test
  do:
    timeout:
      after: 1h
      do:
        state-machine:
          start: a
          states: {a: {transitions: [{wait: {receive: go}, to: b}]}, b: {transitions: [{to: z}]}, z: {}}
events: [{at: 1m, suspend: held}, {at: 2m, send: go}, {at: 2h, resume: true}]
expect: {output: z}
