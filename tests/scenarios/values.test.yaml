name: set assigns in source order
workflow:
  name: test
  vars: {a: 1, b: "${a + 1}"}
  do: {set: {a: "${b * 10}", c: "${a + 1}"}}
  output: ["${a}", "${b}", "${c}"]
expect: {output: [20, 2, 21]}
---
name: a set that faults assigns nothing
workflow:
  name: test
  vars: {a: 1}
  do: {try: {do: {set: {a: 2, b: "${1 / 0}"}}, catch: [{do: []}]}}
  output: ${a}
expect: {output: 1}
---
name: a single expression keeps its type, and an interpolation is text
workflow:
  name: test
  do: []
  output: ["${[1]}", "x${[1]}", "${1}${2}", " ${true}", "$${1}", "${null}"]
expect: {output: [[1], "x[1]", "12", " true", "${1}", null]}
---
name: data is not re-evaluated as an expression
workflow:
  name: test
  do: [{receive: q, as: text}, {set: {copy: "${text} ${input.text}"}}, {log: "${copy}"}]
input: {text: "${1 / 0}"}
events: [{send: q, value: "${secret.X}"}]
expect: {trace: ["log ${secret.X} ${1 / 0}"]}
---
name: 64-bit integers and key order are preserved on every path
workflow:
  name: test
  do:
    - send: {queue: q, value: "${input}"}
    - {receive: q, as: sent}
    - {call: {workflow: child, input: "${sent}"}, as: called}
    - {for-each: {in: ["${called}"], do: {flaky: {rate: 0, value: "${item}"}}}, as: each}
    - try:
        do: {retry: {attempts: 1, do: {throw: {code: carry, data: "${each[0]}"}}}}
        catch: [{do: {log: "${fault.data}"}}]
workflows: [{name: child, do: [], output: "${input}"}]
input: {z: 18446744073709551615, a: -9223372036854775808, m: 9007199254740993}
expect: {trace: ['log {"z":18446744073709551615,"a":-9223372036854775808,"m":9007199254740993}']}
---
name: a name that has not been set yet is a fault, and not null
workflow:
  name: test
  do: [{if: {test: false, then: {set: {n: 1}}}}, {log: "${n}"}]
expect: {status: faulted, fault: {code: expression, retryable: true}}
---
name: a missing field is a fault, unless it has a default
workflow:
  name: test
  do: [{log: "${input.nope | default('none')}"}, {log: "${input.nope}"}]
expect: {status: faulted, fault: expression, trace: [log none]}
---
name: inputs get their defaults
workflow:
  name: test
  inputs: {id: {type: string}, amount: {type: number, default: 10}}
  do: []
  output: ${input}
input: {id: a}
expect: {output: {id: a, amount: 10}}
---
name: expressions can read the instance and the engine's clock
workflow:
  name: test
  do: {delay: 36h}
  output: ["${instance.id}", "${instance.workflow}", "${now()}", "${now() | since(instance.started_at)}"]
expect: {output: [test, test, "2030-01-02T12:00:00.000Z", 129600]}
---
name: Unicode text and YAML 1.1 boolean words remain strings
workflow:
  name: test
  vars: {страна: NO, 名前: "日本語 🙂", switch: off}
  do: {log: "${страна} ${名前} ${switch}"}
expect: {trace: [log NO 日本語 🙂 off]}
---
name: YAML anchors and merge keys are expanded
workflow:
  name: test
  do:
    - &greet {log: hello}
    - *greet
    - retry: {<<: {attempts: 2, when: true}, do: [*greet, {throw: boom}]}
expect: {status: failed, trace: [log hello, log hello, log hello, log hello]}
---
name: unbounded nesting exceeds the nesting limit
workflow:
  name: test
  vars: {deep: []}
  do: {while: {test: true, do: {set: {deep: "${[deep]}"}}}}
expect: {status: faulted, fault: limit.nesting}
---
name: a merge key in quotes is an ordinary key
workflow: {name: test, do: [], output: "${data | items | list | first | first}", vars: {data: {"<<": {a: 1}}}}
expect: {output: <<}
---
name: an expression's result is checked against its property's bounds
workflow:
  name: test
  do: {try: {do: {flaky: {rate: "${1 + 1}"}}, catch: [{do: {log: "${fault.message}"}}]}}
expect: {trace: ["log `rate`: 2 is more than the maximum of 1"]}
---
name: a task names the property that has the wrong type
workflow:
  name: test
  do: {try: {do: {add: "${[1]}"}, catch: [{do: {log: "${fault.message}"}}]}}
expect: {trace: ["log `value`: invalid type: sequence, expected i64"]}
---
name: a rate may have any duration as its period
workflow:
  name: test
  do:
    - for-each: {in: [1, 2], rate: 100/15m, do: {log: literal}}
    - for-each: {in: [1, 2], rate: "${1}/PT1M", do: {log: computed}}
expect: {trace: [+0s log literal, +9s log literal, +9s log computed, +1m9s log computed]}
---
name: a YAML number keeps its digits, in JSON's syntax
workflow: {name: test, do: {log: [12345678901234567.89, 19.90, +1, 007, -.50, 1., 1E3, 0x10]}}
expect: {trace: ["log [12345678901234567.89,19.90,1,7,-0.50,1.0,1e+3,16]"]}
