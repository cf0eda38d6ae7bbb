name: for-each completes with its result
workflow:
  name: test
  do:
    - for-each:
        in: [a]
        do:
          - delay: 1m
          - add: 1
expect: {output: [2], elapsed: 1m}
---
name: a fault inside for-each closes the step, and no later step runs
workflow:
  name: test
  do:
    - for-each:
        in: [a]
        do:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled for-each closes only after its clean-up
workflow:
  name: test
  do:
    - for-each:
        in: [a]
        do:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while for-each is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - for-each:
        in: [a]
        do:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while for-each is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - for-each:
        in: [a]
        do:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: items run sequentially by default, with their index in scope
workflow:
  name: test
  do: {for-each: {in: [a, b], item: letter, do: [{delay: 1m}, {log: "${index} ${letter}"}]}}
expect: {trace: [+1m log 0 a, +2m log 1 b]}
---
name: results are in item order regardless of completion order
workflow:
  name: test
  do: {for-each: {in: [3, 1, 2], concurrency: unlimited, do: [{delay: "${item}m"}, {add: "${item}"}]}}
expect: {output: [4, 2, 3], elapsed: 3m}
---
name: concurrency is a sliding window
workflow:
  name: test
  do: {for-each: {in: [10, 1, 2, 3], concurrency: 2, do: [{log: "${item}"}, {delay: "${item}m"}]}}
expect: {trace: [+0s log 10, +0s log 1, +1m log 2, +3m log 3], elapsed: 10m}
---
name: a rate spaces the starts evenly, with no burst after a pause
workflow:
  name: test
  do:
    for-each:
      in: [0s, 10s, 0s, 0s]
      rate: 2/s
      do: [{log: "${index}"}, {delay: "${item}"}]
expect: {trace: [+0s log 0, +500ms log 1, +10s500ms log 2, +11s log 3]}
---
name: until prevents new items and lets running items complete
workflow:
  name: test
  do:
    for-each:
      in: [1, 5, 2, 9, 9]
      concurrency: 2
      until: ${result == 3}
      do: [{delay: "${item}m"}, {add: "${item}"}]
expect: {output: [2, 6, 3], elapsed: 5m}
---
name: an empty list returns an empty list
workflow:
  name: test
  do: {for-each: {in: [], do: {log: never}}}
expect: {output: [], trace: []}
---
name: collect continues after an item's fault
workflow:
  name: test
  do:
    - for-each:
        in: [1, 0, 2]
        on-fault: collect
        do: {if: {test: "${item == 0}", then: {throw: zero}, else: {add: "${item}"}}}
      as: all
  output: ["${all[0]}", "${all[1].ok}", "${all[1].value}", "${all[1].fault.code}", "${all[2].value}"]
expect: {output: [{ok: true, value: 2, fault: null}, false, null, zero, 3]}
---
name: a fault cancels the other items, and starts no more
workflow:
  name: test
  do:
    for-each:
      in: [1, 2, 3]
      concurrency: 2
      do: {try: {do: [{delay: "${item}m"}, {throw: boom}], finally: {log: "end ${item}"}}}
expect: {status: failed, fault: boom, trace: [+1m log end 1, +1m log end 2]}
---
name: each item has its own variables, and shares those under vars
workflow:
  name: test
  vars: {sum: 0}
  do:
    for-each:
      in: [3, 1, 2]
      concurrency: 3
      do:
        - set: {own: "${item * 10}"}
        - delay: ${item}m
        - set: {sum: "${sum + own}"}
        - log: ${own}
  output: ${sum}
expect: {output: 60, trace: [log 10, log 20, log 30]}
---
name: an inner loop can read the outer loop's item
workflow:
  name: test
  do: {for-each: {in: [10, 20], item: tens, do: {for-each: {in: [0, 1], do: {add: "${tens + item}"}}}}}
expect: {output: [[11, 12], [21, 22]]}
---
name: equal items have distinct idempotency keys
workflow:
  name: test
  do: {for-each: {in: [a, a], do: {id: work, add: 1}}}
stand-ins: {work: {result: 0}}
expect: {keys: {work: [1, 2]}}
---
name: the list is evaluated once, at the start
workflow:
  name: test
  vars: {list: [1, 2]}
  do: {for-each: {in: "${list}", do: [{set: {list: []}}, {log: "${item}"}]}}
expect: {trace: [log 1, log 2]}
---
name: a list too large for the snapshot keeps its items and results in order
workflow:
  name: test
  do:
    - for-each: {in: "${range(70) | map('string') | map('indent', 40, true)}", concurrency: 7, do: {add: "${item | trim | int}"}}
      as: all
  output: ${all == range(1, 71) | list}
expect: {output: true}
---
name: an input that is not a list faults the loop
workflow:
  name: test
  do: {id: loop, for-each: {in: "${'abc'}", do: {log: never}}}
expect: {status: faulted, fault: {code: value.type, step: loop}}
---
name: collect does not catch a fault in until
workflow:
  name: test
  do: {id: loop, for-each: {in: [1, 2], on-fault: collect, until: "${result.nope}", do: {log: "${item}"}}}
expect: {status: faulted, trace: [log 1, loop faulted expression]}
---
name: a concurrency of zero faults the loop
workflow:
  name: test
  do: {for-each: {in: [1], concurrency: "${0}", do: {log: never}}}
expect: {status: faulted, fault: value.type}
