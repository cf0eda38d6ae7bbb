name: a compensated saga fails the instance
workflow:
  name: order
  do:
    saga:
      - {log: booked, undo: {log: released}}
      - {id: ship, http: "https://post.example.com/ship"}
stand-ins:
  ship: {fault: {code: http.503}}
expect: {status: failed, fault: {code: http.503, compensated: true}}
---
name: a saga with nothing to compensate stops at the step
workflow:
  name: order
  do:
    saga:
      - {log: begun}
      - {id: ship, http: "https://post.example.com/ship"}
stand-ins:
  ship: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true}
expect:
  trace: [log begun, ship faulted http.503, ship completed]
---
name: the compensated flag propagates through a call
workflow:
  name: parent
  do: {call: child}
workflows:
  - {name: child, do: {saga: [{log: booked, undo: {log: released}}, {id: ship, http: "https://post.example.com/ship"}]}}
stand-ins:
  ship: {fault: {code: http.503}}
expect: {status: failed, fault: {compensated: true}}
---
name: the compensated flag propagates through a finally
workflow:
  name: order
  do: {try: {do: {saga: [{log: booked, undo: {log: released}}, {id: ship, http: "https://post.example.com/ship"}]}, finally: {log: closed}}}
stand-ins:
  ship: {fault: {code: http.503}}
expect:
  status: failed
  trace: [log booked, ship faulted http.503, log released, log closed]
---
name: a timeout that compensated a saga fails the instance
workflow:
  name: order
  do: {timeout: {after: 1m, do: {saga: [{log: booked, undo: {log: released}}, {delay: 1h}]}}}
expect: {status: failed, fault: {code: timeout, compensated: true}}
---
name: a charge that ended in http.timeout is refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: a charge that ended in http.protocol is refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.protocol}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: a charge that ended in http.502 is refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.502}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: a charge that ended in http.body is refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.body}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: a charge that ended in value.result is refunded by a cancel
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: value.result}}]
  refund: {result: ok}
events: {at: 1h, cancel: true}
expect: {status: cancelled, calls: {refund: 1}}
---
name: a charge that ended in http.504 is refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.504}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: a charge that ended in limit.time is refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: limit.time}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: a declined charge is not refunded
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.402, retryable: false}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 0}}
---
name: an unknown outcome in an earlier attempt is compensated
workflow:
  name: order
  do:
    saga:
      - {retry: {attempts: 2, do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}}}, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}, {fault: {code: http.402, retryable: false}}]
  refund: {result: ok}
expect: {status: failed, calls: {charge: 2, refund: 1}}
---
name: an unknown outcome is compensated when the retry is outside the step
workflow:
  name: order
  do:
    saga:
      - retry: {attempts: 2, do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}, {fault: {code: http.402, retryable: false}}]
  refund: {result: ok}
expect: {status: failed, calls: {charge: 2, refund: 1}}
---
name: a later success is refunded once
workflow:
  name: order
  do:
    saga:
      - retry: {do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}}
      - throw: late
stand-ins:
  charge: [{fault: {code: http.timeout}}, {result: {receipt: R1}}]
  refund: {result: ok}
expect:
  status: failed
  calls: {refund: [{url: "https://pay.example.com/refund/R1"}]}
---
name: an aborted task counts as executed
workflow:
  name: order
  do:
    saga:
      - {timeout: {after: 1m, do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}}}, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
stand-ins:
  charge: [{result: ok, after: 1h}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: an unknown outcome in a callee is compensated
workflow:
  name: order
  do:
    saga:
      - {call: child, undo: {id: refund, http: "https://pay.example.com/refund"}}
workflows:
  - {name: child, do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}]
  refund: {result: ok}
expect: {status: failed, calls: {refund: 1}}
---
name: an undo that needs the missing result stops the task first
workflow:
  name: order
  do:
    saga:
      - {log: booked, undo: {log: released}}
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}]
  refund: {result: ok}
expect:
  status: faulted
  fault: {code: http.timeout, step: charge}
  trace: [log booked, charge faulted http.timeout]
---
name: the previous iteration's result is not refunded twice
workflow:
  name: order
  vars: {paid: null, count: 0}
  do:
    saga:
    - while:
        test: ${count < 2}
        do: [{set: {count: "${count + 1}"}}, {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}]
stand-ins:
  charge: [{result: {receipt: R1}}, {fault: {code: http.timeout}}]
  refund: {result: ok}
expect: {status: faulted, calls: {refund: 0}}
---
name: a retry of a task with an unknown outcome reuses its key
workflow:
  name: order
  do:
    saga:
      - {log: booked, undo: {log: released}}
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}, {result: {receipt: R1}}]
  refund: {result: ok}
events: {at: 1h, retry: true}
expect: {keys: {charge: [1, 1]}, calls: {refund: 0}}
---
name: a rejection after an unknown outcome still stops the task
workflow:
  name: order
  do:
    saga:
      - {log: booked, undo: {log: released}}
      - retry: {attempts: 2, do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}, {fault: {code: http.402, retryable: false}}]
  refund: {result: ok}
expect: {status: faulted, fault: http.402, calls: {refund: 0}}
---
name: a cancel stops at the undo that lacks its result, before any other
workflow:
  name: order
  do:
    saga:
      - try: {do: {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}, catch: [{do: {log: caught}}]}
      - {log: booked, undo: {log: released}}
      - delay: 1d
stand-ins:
  charge: [{fault: {code: http.timeout}}]
  refund: {result: ok}
events: {at: 1h, cancel: true}
expect:
  status: faulted
  fault: task.outcome-unknown
  trace: [charge faulted http.timeout, log caught, log booked]
---
name: a skip abandons an undo that lacks its result, and runs the rest
workflow:
  name: order
  do:
    saga:
      - {log: booked, undo: {log: released}}
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund/${paid.receipt}"}}}
stand-ins:
  charge: [{fault: {code: http.timeout}}]
  refund: {result: ok}
events:
  - {at: 1h, cancel: true}
  - {at: 2h, skip: null}
expect:
  status: cancelled
  calls: {refund: 0}
  trace: [log booked, charge faulted http.timeout, log released]
---
name: a variable that the step did set is available to its undo
workflow:
  name: order
  do:
    saga:
      - {sequence: [{set: {order: 7}}, {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}}], undo: {id: refund, http: "https://pay.example.com/refund/${order}"}}
stand-ins:
  charge: [{fault: {code: http.timeout}}]
  refund: {result: ok}
expect:
  status: failed
  calls: {refund: [{url: "https://pay.example.com/refund/7"}]}
---
name: a cancel does not abandon a faulted undo
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
      - delay: 1d
stand-ins:
  charge: {result: ok}
  refund: [{fault: {code: http.503}}, {result: ok}]
events:
  - {at: 1h, cancel: true}
  - {at: 2h, cancel: true}
  - {at: 3h, retry: true}
expect: {status: cancelled, elapsed: 3h, keys: {refund: [1, 1]}}
---
name: a cancel does not abandon a callee's faulted undo
workflow:
  name: parent
  do: {call: child}
workflows:
  - {name: child, do: {saga: [{id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}, {throw: late}]}}
stand-ins:
  charge: {result: ok}
  refund: {fault: {code: http.503}}
events: {at: 1h, cancel: true}
expect: {status: faulted, fault: {step: refund}}
---
name: an unknown outcome in an earlier attempt inside a callee is compensated
workflow:
  name: order
  do:
    saga:
      - call: {workflow: payment}
        undo: {id: refund, http: {method: POST, url: "https://bank.example.com/refunds"}}
workflows:
  - name: payment
    do:
      retry:
        attempts: 2
        do: {id: charge, http: {method: POST, url: "https://bank.example.com/charges"}}
stand-ins:
  charge: [{fault: {code: http.timeout}}, {fault: {code: http.503}}]
  refund: {result: ok}
expect:
  status: failed
  calls: {refund: 1}
