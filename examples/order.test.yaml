name: an order that ships before the deadline is charged once, despite transient payment faults
workflow: order.yaml
input: {id: A1, amount: 19.99}
stand-ins:
  reserve: {result: {reservation: R1}}
  charge: [{fault: {code: http.503}}, {result: {receipt: P1}}]
events:
  - {at: 2d, send: shipped, value: {tracking: T1}}
expect:
  output: {receipt: P1, tracking: T1}
  calls: {charge: [{value: {cents: 1999}}, {value: {cents: 1999}}]}
  keys: {charge: [1, 1]}
---
name: a declined card releases the stock, and refunds nothing
workflow: order.yaml
input: {id: A1, amount: 19.99}
stand-ins:
  reserve: {result: {reservation: R1}}
  charge: {fault: {code: http.402, retryable: false}}
  flaky: {result: null}
expect:
  status: failed
  fault: http.402
  trace: [reserve completed, charge faulted http.402, release completed, log released R1]
---
name: a late order is refunded, and then its stock is released
workflow: order.yaml
input: {id: A1, amount: 19.99}
stand-ins:
  reserve: {result: {reservation: R1}}
  charge: {result: {receipt: P1}}
  flaky: {result: null}
expect:
  status: failed
  fault: order.late
  trace:
    - reserve completed
    - charge completed
    - +3d refund completed
    - log refunded P1
    - release completed
    - log released R1
---
name: a cancel during the payment awaits the payment, and refunds it
workflow: order.yaml
input: {id: A1, amount: 19.99}
stand-ins:
  reserve: {result: {reservation: R1}}
  charge: {after: 20s, result: {receipt: P1}}
  refund: {result: null}
  release: {result: null}
events:
  - {at: 5s, cancel: true}
expect:
  status: cancelled
  elapsed: 20s
  calls: {refund: [{value: P1}], release: [{value: R1}]}
