name: expressions
vars: {n: 1}
do:
  - log: ${n +}
  - log: ${n > 0 && n < 9}
  - log: ${n | uper}
  - log: ${n.upper()}
  - log: total ${n
  - log: ${}
  - log: ${1 if n}
  - log: ${secret.KEY}
  - log: {message: {"${n}": 1}}
