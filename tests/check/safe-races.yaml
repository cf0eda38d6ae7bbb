name: safe-races
do:
  - race:
      - wait: [{delay: 1m}, {receive: order}, {log: taken}]
        do: {delay: 1m}
      - wait: {race: [{wait: {receive: a}}, {wait: {receive: b}}]}
      - wait: {if: {test: true, then: {receive: c}, else: {receive: d}}}
      - wait: {timeout: {after: 1m, do: {receive: e}}}
