name: undo
do:
  - log: one
    undo: {log: outside any saga}
  - saga:
      - log: two
        undo: {log: three, undo: {log: inside an undo}}
