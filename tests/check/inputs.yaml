name: inputs
inputs:
  plain: string
  typo: {tpye: string}
  kind: {type: int}
  floor: {type: number, minimum: low}
  default: {type: number, default: ten}
do: []
