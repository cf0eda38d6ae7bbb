name: sample
inputs:
  name: {type: string, default: world}
do:
  - NAME:
      name: ${input.name}
