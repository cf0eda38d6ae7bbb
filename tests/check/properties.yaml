name: properties
do:
  - retry:
      atempts: 3
      do: {log: hello}
  - receive: answers
    timeout: 5m
  - receive: {queue: answers, as: answer}
  - if: {tets: true, then: []}
