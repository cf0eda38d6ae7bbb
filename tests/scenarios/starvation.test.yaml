name: a loop that never waits can be timed out
workflow:
  name: test
  do: {timeout: {after: 1ms, do: {while: {test: true, do: {set: {}}}}}}
expect: {status: faulted, fault: timeout}
---
name: a loop that never waits does not starve another branch
workflow:
  name: test
  vars: {stop: false}
  do: {parallel: [{while: {test: "${not stop}", do: {set: {}}}}, [{receive: stop}, {set: {stop: true}}]]}
events: [{send: stop}]
expect: {status: completed}
---
name: a loop that never waits can be cancelled
workflow:
  name: test
  do: {try: {do: {while: {test: true, do: {set: {}}}}, finally: {log: cleaned}}}
events: [{cancel: true}]
expect: {status: cancelled, trace: [log cleaned]}
