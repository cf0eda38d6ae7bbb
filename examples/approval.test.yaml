name: two approvals reach the quorum, and only pending approvers are reminded
workflow: approval.yaml
input: {request: a new laptop}
events:
  - {at: 1d, send: finance, value: {approve: true}}
  - {at: 3d, send: legal, value: {approve: false}}
  - {at: 5d, send: security, value: {approve: true}}
expect:
  output: {request: a new laptop, decision: approved}
  elapsed: 5d
  trace:
    - +2d log reminding legal
    - +2d log reminding security
    - +4d log reminding security
---
name: two rejections end the approval without the third response
workflow: approval.yaml
input: {request: a new laptop}
events:
  - {at: 1h, send: finance, value: {approve: false}}
  - {at: 2h, send: security, value: {approve: false}}
expect:
  output: {request: a new laptop, decision: rejected}
  elapsed: 2h
---
name: a second approval from one approver is ignored
workflow: approval.yaml
input: {request: a new laptop}
events:
  - {at: 1h, send: finance, value: {approve: true}}
  - {at: 2h, send: finance, value: {approve: true}}
expect:
  output: {request: a new laptop, decision: expired}
  elapsed: 14d
