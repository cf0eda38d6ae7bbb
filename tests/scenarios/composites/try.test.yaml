name: try completes with its result
workflow:
  name: test
  do:
    - try:
        catch: [{code: other, do: {log: never}}]
        do:
          - delay: 1m
          - add: 1
expect: {output: 2, elapsed: 1m}
---
name: a fault inside try closes the step, and no later step runs
workflow:
  name: test
  do:
    - try:
        catch: [{code: other, do: {log: never}}]
        do:
          - delay: 1m
          - throw: boom
          - log: never
    - log: never
expect: {status: failed, fault: boom, elapsed: 1m, trace: []}
---
name: a cancelled try closes only after its clean-up
workflow:
  name: test
  do:
    - try:
        catch: [{code: other, do: {log: never}}]
        do:
          - try: {do: {delay: 1d}, finally: [{delay: 1m}, {log: cleaned}]}
          - log: never
      id: outer
    - log: never
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log cleaned, +1h1m outer cancelled]}
---
name: a fault in clean-up while try is cancelled faults the step, and cancellation resumes once it is resolved
workflow:
  name: test
  do:
    - try:
        catch: [{code: other, do: {log: never}}]
        do:
          - try: {do: {delay: 1d}, finally: {id: tidy, add: 1}}
      id: outer
stand-ins: {tidy: [{fault: {code: stuck}}, {result: 2}]}
events: [{at: 1h, cancel: true}, {at: 2h, retry: true}]
expect: {status: cancelled, trace: [+1h tidy faulted stuck, +2h tidy completed, +2h outer cancelled]}
---
name: a task that faults while try is cancelled is reported, and not handled
workflow:
  name: test
  do:
    - try:
        catch: [{code: other, do: {log: never}}]
        do:
          - saga: {do: {id: work, add: 1, undo: {log: never}}}
stand-ins: {work: {after: 2h, fault: {code: late}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: late, trace: [+2h work faulted late]}
---
name: the first matching handler runs with the whole fault in scope
workflow:
  name: test
  do:
    try:
      do: {id: source, throw: {code: http.503, message: busy, data: {n: 1}}}
      catch:
        - {code: http, do: {throw: wrong}}
        - {code: http.*, do: {set: {seen: "${fault}"}}}
        - {code: http.503, do: {throw: wrong}}
  output: ${seen}
expect: {output: {code: http.503, message: busy, data: {n: 1}, retryable: false, step: source}}
---
name: a pattern matches whole code segments
workflow:
  name: test
  do: {try: {do: {throw: https.bad}, catch: [{code: http.*, do: {log: never}}]}}
expect: {status: failed, fault: https.bad}
---
name: a handler without a code catches every fault, and supplies the result
workflow:
  name: test
  do: {try: {do: {log: "${1 / 0}"}, catch: [{do: {add: 1}}], finally: {add: 10}}}
expect: {output: 2}
---
name: finally runs after success and preserves the result
workflow:
  name: test
  do: {try: {do: {add: 1}, finally: {log: cleaned}}}
expect: {output: 2, trace: [log cleaned]}
---
name: finally runs before an outer handler, which gets the fault unchanged
workflow:
  name: test
  do:
    try:
      do: {try: {do: {throw: {code: boom, data: 7}}, finally: {log: cleaned}}}
      catch: [{do: {log: "${fault.code} ${fault.data} ${fault.step}"}}]
expect: {trace: [log cleaned, log boom 7 do/0/try/do/0/try/do/0]}
---
name: a fault in a handler is not caught by the next handler, and finally still runs
workflow:
  name: test
  do:
    try:
      do: {throw: first}
      catch: [{code: first, do: {throw: second}}, {do: {log: never}}]
      finally: {log: cleaned}
expect: {status: failed, fault: second, trace: [log cleaned]}
---
name: an outer handler can catch a fault in finally
workflow:
  name: test
  do:
    try:
      do: {try: {do: [], catch: [{do: {log: never}}], finally: {throw: untidy}}}
      catch: [{do: {log: "caught ${fault.code}"}}]
expect: {trace: [log caught untidy]}
---
name: a fault in finally preserves the original fault
workflow:
  name: test
  do:
    try:
      do: {try: {do: {throw: first}, finally: {throw: untidy}}}
      catch: [{do: {log: "${fault.code}, after ${fault.suppressed[0].code}"}}]
expect: {trace: ["log untidy, after first"]}
---
name: an unhandled fault in finally faults the step, even if it is not retryable
workflow:
  name: test
  do: {try: {do: [], finally: {throw: untidy}}}
expect: {status: faulted, fault: untidy}
---
name: the original fault propagates once the fault in finally is resolved
workflow:
  name: test
  do: {try: {do: {throw: first}, finally: [{throw: untidy}, {log: cleaned}]}}
events: [{at: 1h, skip: null}]
expect: {status: failed, fault: first, trace: [+1h log cleaned]}
---
name: cancel is not caught, and stops a handler
workflow:
  name: test
  do: {try: {do: {throw: boom}, catch: [{do: [{delay: 1d}, {log: never}]}], finally: {log: cleaned}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h log cleaned]}
---
name: a running finally is shielded from cancel
workflow:
  name: test
  do: [{try: {do: [], finally: [{delay: 1d}, {receive: go}, {log: cleaned}]}}, {log: never}]
events: [{at: 1h, cancel: true}, {at: 2h, cancel: true}, {at: 2d, send: go}]
expect: {status: cancelled, trace: [+2d log cleaned]}
---
name: clean-up can use timeouts and handlers of its own
workflow:
  name: test
  do:
    try:
      do: {delay: 1d}
      finally: {try: {do: {timeout: {after: 1m, do: {receive: never}}}, catch: [{do: {log: "${fault.code}"}}]}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h1m log timeout]}
---
name: a cancel during the unwinding starts no handler, and keeps the fault
workflow:
  name: test
  do:
    try:
      do: {parallel: [{try: {do: {delay: 1d}, finally: {delay: 2h}}}, [{delay: 1m}, {throw: boom}]]}
      catch: [{do: {log: never}}]
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, fault: boom, elapsed: 2h1m, trace: []}
