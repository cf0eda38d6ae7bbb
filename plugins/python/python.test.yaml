name: the task counts words
workflow:
  name: count
  do: {word-count: {text: "Über alles, über ALLES, über und aus", top: 2}}
expect:
  output: {über: 3, alles: 2}
---
name: the task's fault keeps its code, and is not retryable
workflow:
  name: count
  do: {word-count: "?!"}
expect:
  status: failed
  fault: word-count.empty
---
name: the task rejects an expression result of the wrong type
workflow:
  name: count
  do: {word-count: "${ [1] }"}
expect:
  status: faulted
  fault: value.type
---
name: fallback pauses after each fault, and stops at the first result
workflow:
  name: fallback-example
  do:
    fallback:
      pause: 1h
      options:
        - throw: first
        - word-count: ""
        - word-count: option ${index}
        - log: never
expect:
  output: {option: 1, "2": 1}
  trace:
    - +0s log option 0 faulted with first
    - +1h log option 1 faulted with word-count.empty
  elapsed: 2h
---
name: the last option's fault propagates
workflow:
  name: fallback-example
  do: {fallback: [{throw: first}, {throw: last}]}
expect:
  status: failed
  fault: last
---
name: a large result passes through by reference
workflow:
  name: fallback-example
  do:
    - send: {queue: big, value: "${range(2000) | list}"}
    - {fallback: [{receive: big}], as: numbers}
  output: ${numbers | length}
expect:
  output: 2000
---
name: cancel starts no further option
workflow:
  name: fallback-example
  do: {fallback: {pause: 1h, options: [{throw: first}, {log: never}]}}
events: [{at: 1m, cancel: true}]
expect:
  status: cancelled
  trace: [log option 0 faulted with first]
---
name: an invalid expression is a fault of the step
workflow:
  name: fallback-example
  do: {fallback: {pause: "${1 + 1}", options: [{throw: first}, {log: never}]}}
expect:
  status: faulted
  fault: value.type
