name: hello
inputs:
  name: {type: string, default: world}
do:
  - log: greeting ${input.name} in a second
  - delay: 1s
output: Hello, ${input.name}!
