name: shadowing
do:
  - set: {sum: 0}
  - for-each:
      in: [1, 2]
      do: {set: {sum: "${sum + item}"}}
