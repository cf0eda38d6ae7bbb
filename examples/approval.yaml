# Two of three approvers must approve within two weeks. Each is reminded every two days until they respond.
#
#   wend run examples/approval.yaml --plugins plugins --input '{"request": "a new laptop"}' \
#       --send 'finance={"approve": true}' --send 'security={"approve": true}'
#   wend run examples/approval.yaml --plugins plugins --input '{"request": "a new laptop"}' --virtual-time
#
# `quorum` is a plugin. The `log` steps are stubs for sending email.
name: approval
inputs:
  request: {type: string}
  approvers:
    description: The queue that each answers on.
    type: array
    items: {type: string}
    minItems: 3
    maxItems: 3
    uniqueItems: true
    default: [finance, legal, security]
do:
  try:
    do:
      - timeout:
          after: 14d
          do:
            quorum:
              need: 2
              accept: ${result.approve | default(false) == true}
              branches:
                - handle:
                    do: {receive: "${input.approvers[0]}"}
                    events: [{wait: {delay: 2d}, do: {log: "reminding ${input.approvers[0]}"}}]
                - handle:
                    do: {receive: "${input.approvers[1]}"}
                    events: [{wait: {delay: 2d}, do: {log: "reminding ${input.approvers[1]}"}}]
                - handle:
                    do: {receive: "${input.approvers[2]}"}
                    events: [{wait: {delay: 2d}, do: {log: "reminding ${input.approvers[2]}"}}]
      - set: {decision: approved}
    catch:
      - code: quorum.unreachable
        do: {set: {decision: rejected}}
      - code: timeout
        do: {set: {decision: expired}}
output:
  request: ${input.request}
  decision: ${decision}
