name: suspend defers timers until resume
workflow:
  name: test
  do: [{delay: 1h}, {log: woke}]
events: [{at: 1m, suspend: maintenance}, {at: 1d, resume: true}]
expect: {trace: [+1d log woke]}
---
name: a suspend step stops every branch
workflow:
  name: test
  do: {parallel: [[{delay: 2m}, {log: never}], [{delay: 1m}, {suspend: check me}, {log: never}]]}
expect: {status: suspended, trace: []}
---
name: a suspend step completes on resume
workflow:
  name: test
  do: [{suspend: }, {log: resumed}]
events: [{at: 1h, resume: true}]
expect: {trace: [+1h log resumed]}
---
name: cancel resumes a suspended instance to run its clean-up
workflow:
  name: test
  do: {try: {do: [{suspend: }, {log: never}], finally: {log: cleaned}}}
events: [{at: 1h, cancel: true}]
expect: {status: cancelled, trace: [+1h log cleaned]}
---
name: a terminate step runs no clean-up
workflow:
  name: test
  do: {try: {do: [{terminate: enough}, {log: never}], finally: {log: never}}}
expect: {status: terminated, trace: []}
---
name: terminate aborts blocked clean-up
workflow:
  name: test
  do: {try: {do: {delay: 1d}, finally: {receive: never}}}
events: [{at: 1h, cancel: true}, {at: 2h, terminate: stuck}]
expect: {status: terminated, elapsed: 2h}
---
name: a thrown fault is retried regardless of its code
workflow: {name: test, do: {id: load, add: 1}}
stand-ins: {load: [{fault: {code: store.unreadable}}, {result: 7}]}
events: [{at: 1m, retry: true}]
expect: {output: 7}
