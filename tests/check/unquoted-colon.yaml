name: unquoted-colon
do:
  - log: ${ {'a': 1} }
