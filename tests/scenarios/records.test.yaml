name: a record is null until it is set, and its version counts writes
workflow:
  name: test
  do:
    - {record-get: {list: counters, key: a}, as: before}
    - record-set: {list: counters, key: a, value: {n: 1}}
    - {record-get: {list: counters, key: a, versioned: true}, as: after}
  output: ["${before}", "${after}"]
expect: {output: [null, {value: {n: 1}, version: 1}]}
---
name: a write on a stale version is a retryable conflict
workflow:
  name: test
  do: [{record-set: {list: l, key: k, value: 1}}, {record-set: {list: l, key: k, value: 2, version: 0}}]
expect: {status: faulted, fault: record.conflict}
---
name: an event that matches no trigger is not a fault
workflow:
  name: test
  do: [{emit: {type: order.paid, subject: a, data: 1}}, {log: emitted}]
expect: {trace: [log emitted]}
---
name: a number is converted to text for a string property
workflow:
  name: test
  do: [{record-set: {list: orders, key: "${1042}", value: paid}}, {record-get: {list: orders, key: "1042"}}]
expect: {output: paid}
---
name: null in a string property is a fault that names the property
workflow:
  name: test
  do: {record-get: {list: orders, key: "${null}"}}
expect: {status: faulted, fault: {code: value.type, message: "`key`: expected text, not null"}}
