name: missing
do:
  - retry: {attempts: 3}
  - if: {test: true}
  - delay: {}
  - delay: {for: 5s, until: "2030-01-01T00:00:00Z"}
  - race: []
  - while:
      test: true
      do:
