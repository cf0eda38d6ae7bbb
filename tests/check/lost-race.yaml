name: lost-race
do:
  - race:
      - wait: [{receive: order}, {delay: 1m}]
      - wait: {parallel: [{receive: a}, {receive: b}]}
      - wait: {for-each: {in: [1, 2], do: {receive: part}}}
  - handle:
      do: {delay: 1d}
      events: [{wait: [{wait-for-message: notes}, {add: 1}], do: []}]
