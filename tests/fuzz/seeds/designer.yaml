# Each style of collection, scalar and comment that the designer must preserve.
name: styles # after a scalar
vars: {limit: &limit 007, 'quoted key': *limit}
do:
# above a step
- delay: "1s"
  id: first # after a key of a step
- # after a dash
  while:
      test: true
      do:
          - log: >-
              folded
              text

          - {set: {é: 1}}
- if: {test: true, then: {log: 'it''s'}}
- parallel:
  - - log: |
        literal
  - [log: a, {log: b}]
  - delay: 2s
- saga: [ # in a flow list
    {log: c, undo: []}, # after an item
  ]
- try:
    <<: {finally: []}
    do:
output: done
