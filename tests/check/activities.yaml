name: activities
do:
  - dealy: 5s
  - frobnicate: {}
  - log: one
    delay: 5s
  - id: lonely
  - just some text
  - delay: 5s
    ass: result
