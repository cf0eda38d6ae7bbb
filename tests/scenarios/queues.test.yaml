name: a message sent before its receive starts is delivered, once
workflow:
  name: test
  do:
    - delay: 1h
    - {receive: q, as: first}
    - log: ${first}
    - receive: q
events: [{send: q, value: early}]
expect: {status: waiting, trace: [+1h log early]}
---
name: each queue is FIFO and independent of other queues
workflow:
  name: test
  do: [{delay: 1h}, {for-each: {in: [b, a, a, b], do: {receive: "${item}"}}}]
events: [{send: a, value: 1}, {send: b, value: 2}, {send: a, value: 3}, {send: b, value: 4}]
expect: {output: [2, 1, 3, 4]}
---
name: each message is delivered to the oldest receiver
workflow:
  name: test
  do: {parallel: [[{delay: 2m}, {receive: q}], [{delay: 1m}, {receive: q}]]}
events: [{at: 1h, send: q, value: 1}, {at: 2h, send: q, value: 2}]
expect: {output: [2, 1]}
---
name: branches exchange messages through send
workflow:
  name: test
  do: {parallel: [{receive: q}, [{delay: 1m}, {send: {queue: q, value: {n: "${1 + 1}"}}}]]}
expect: {output: [{n: 2}, null]}
---
name: a send without a value is null
workflow:
  name: test
  do: [{send: q}, {receive: q}]
expect: {output: null}
---
name: a large message is delivered intact
workflow:
  name: test
  do: [{send: {queue: q, value: "${range(1000) | list}"}}, {delay: 1m}, {receive: q, as: got}]
  output: ${got | sum}
expect: {output: 499500}
---
name: a child replies to its caller by instance id
workflow:
  name: test
  do: {parallel: [{receive: reply}, {call: {workflow: child, input: {from: "${instance.id}"}}}]}
workflows: [{name: child, do: {send: {to: "${input.from}", queue: reply, value: pong}}}]
expect: {output: [pong, null]}
---
name: a send to an unknown instance faults
workflow:
  name: test
  do: {send: {to: nobody, queue: q}}
expect: {status: faulted, fault: send.refused}
---
name: a plugin dequeues messages as receive does
workflow:
  name: test
  do: {wait-for-message: }
events: [{at: 1h, send: messages, value: hello}]
expect: {output: hello}
