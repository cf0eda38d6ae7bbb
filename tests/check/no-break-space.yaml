name: pasted
inputs: {}
do: []
