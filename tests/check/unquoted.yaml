name: unquoted
do:
  - set: {total: ${1 + 2}}
