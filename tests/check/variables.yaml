name: variables
inputs:
  amount: {type: number}
vars: {total: "${tax}", tax: 0}
do:
  - log: ${totl} ${input.amont} ${amount} ${instance.name}
  - for-each:
      in: [1]
      do: {set: {last: "${item}"}}
  - log: ${last} ${item}
  - try: {do: {log: "${fault}"}, catch: [{do: {set: {fault: 1}}}]}
  - {log: hello, as: my-result}
  - set: {input: 1}
