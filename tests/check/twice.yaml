name: twice
do:
  log: one
  log: two
