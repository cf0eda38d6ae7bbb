name: sample
do:
  - NAME:
      times: 3
      pause: 100ms
      do:
        - log: round ${round}
        - set: {last: "${round}"}
output: ${last}
