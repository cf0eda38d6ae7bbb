name: has spaces
do:
  - {id: twice, log: one}
  - {id: twice, log: two}
  - {id: a/b, log: three}
