name: finally runs after the retried body
workflow:
  name: export
  do:
    try:
      do: [{log: opened}, {id: copy, http: "https://rates.example.com/copy"}]
      finally: {log: closed}
stand-ins:
  copy: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true}
expect:
  trace: [log opened, copy faulted http.503, copy completed, log closed]
---
name: finally runs before an outer retry repeats the body
workflow:
  name: export
  do: {retry: {do: {try: {do: {id: copy, http: "https://rates.example.com/copy"}, finally: {log: closed}}}}}
stand-ins:
  copy: [{fault: {code: http.503}}, {result: ok}]
expect:
  trace: [copy faulted http.503, log closed, copy completed, log closed]
---
name: finally runs when a faulted instance is cancelled
workflow:
  name: export
  do: {try: {do: {id: copy, http: "https://rates.example.com/copy"}, finally: {log: closed}}}
stand-ins:
  copy: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, cancel: true}
expect:
  status: cancelled
  trace: [copy faulted http.503, +1h log closed]
---
name: a deadline fires while a sibling step is faulted
workflow:
  name: quote
  do:
    race:
      - wait: {id: ask, http: "https://rates.example.com/ask"}
      - wait: {delay: 1h}
        do: {log: escalating}
stand-ins:
  ask: {fault: {code: http.503}}
expect: {status: completed, elapsed: 1h}
---
name: a timeout fires around a faulted callee
workflow:
  name: quote
  do: {try: {do: {timeout: {after: 1h, do: {call: child}}}, catch: [{code: timeout, do: {log: late}}]}}
workflows:
  - {name: child, do: {id: ask, http: "https://rates.example.com/ask"}}
stand-ins:
  ask: {fault: {code: http.503}}
expect: {status: completed, elapsed: 1h}
---
name: a sibling runs tasks while a step is faulted
workflow:
  name: both
  do: {parallel: [{id: first, http: "https://rates.example.com/first"}, [{delay: 1m}, {id: second, http: "https://rates.example.com/second"}, {log: done}]]}
stand-ins:
  first: {fault: {code: http.503}}
  second: {result: ok, after: 1m}
expect:
  status: faulted
  trace: [first faulted http.503, +2m second completed, log done]
---
name: one retry restarts all faulted steps
workflow:
  name: both
  do: {parallel: [{id: first, http: "https://rates.example.com/first"}, {id: second, http: "https://rates.example.com/second"}]}
stand-ins:
  first: [{fault: {code: http.503}}, {result: ok}]
  second: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true}
expect: {output: [ok, ok]}
---
name: a retry can name one step
workflow:
  name: both
  do: {parallel: [{id: first, http: "https://rates.example.com/first"}, {id: second, http: "https://rates.example.com/second"}]}
stand-ins:
  first: [{fault: {code: http.503}}, {result: ok}]
  second: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true, step: second}
expect: {status: faulted, fault: {step: first}, calls: {first: 1, second: 2}}
---
name: a skip can name one step
workflow:
  name: both
  do: {parallel: [{id: first, http: "https://rates.example.com/first"}, {id: second, http: "https://rates.example.com/second"}]}
stand-ins:
  first: [{fault: {code: http.503}}, {result: ok}]
  second: [{fault: {code: http.503}}, {result: ok}]
events:
  - {at: 1h, skip: 2, step: second}
  - {at: 2h, retry: true}
expect: {output: [ok, 2]}
---
name: a skip without a name applies to the oldest fault alone
workflow:
  name: both
  do: {parallel: [{id: first, http: "https://rates.example.com/first"}, {id: second, http: "https://rates.example.com/second"}]}
stand-ins:
  first: [{fault: {code: http.503}}, {result: ok}]
  second: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, skip: 1}
expect: {status: faulted, fault: {step: second}}
---
name: an operator can name a callee's step through its caller
workflow:
  name: parent
  do: {call: both}
workflows:
  - {name: both, do: {parallel: [{id: first, http: "https://rates.example.com/first"}, {id: second, http: "https://fees.example.com/second"}]}}
stand-ins:
  first: [{fault: {code: http.503}}, {result: ok}]
  second: {fault: {code: http.500}}
events:
  - {at: 1h, skip: 2, step: second}
  - {at: 2h, retry: true}
expect: {output: [ok, 2]}
---
name: a cancel does not propagate to a child that is not awaited
workflow:
  name: parent
  do: {race: [{wait: {call: {workflow: child, wait: false}}}, {wait: {log: won}}]}
workflows:
  - {name: child, do: [{delay: 1h}, {log: finished}]}
expect:
  trace: [log won, "[child] log finished"]
---
name: a terminate does not propagate to a child that is not awaited
workflow:
  name: parent
  do: {parallel: [{call: {workflow: child, wait: false}}, {terminate: now}]}
workflows:
  - {name: child, do: [{delay: 1h}, {log: finished}]}
expect:
  status: terminated
  trace: ["[child] log finished"]
