name: equivalent duration syntaxes wait for the same time
workflow:
  name: test
  do:
    for-each:
      in: [300000ms, 4m60s, 5 minutes, PT5M, "00:05:00", "0.00:05:00"]
      do: {delay: "${item}"}
expect: {elapsed: 30m}
---
name: a two-week delay completes in virtual time
workflow:
  name: test
  do: [{delay: 1.00:00:00}, {delay: {for: 13d}}]
expect: {elapsed: 14d}
---
name: until waits for a timestamp, and completes immediately for a past one
workflow:
  name: test
  do: [{delay: {until: "2030-01-01T09:00:00+01:00"}}, {delay: {until: "2020-01-01T00:00:00Z"}}]
expect: {elapsed: 8h}
---
name: a local time on the next day follows the zone's offset change
workflow:
  name: test
  do: {delay: {until: "${now() | zone('Europe/Berlin') | plus('1d') | date('%FT09:00') | zone('Europe/Berlin')}"}}
start: 2030-03-30T08:00:00Z
expect: {elapsed: 23h}
---
name: a number without a unit is a fault
workflow:
  name: test
  do: {delay: "${5}"}
expect: {status: faulted, fault: {code: value.type, message: "`for`: the duration 5 has no unit; write it like 5s, 5m or 5h"}}
---
name: a negative duration is a fault
workflow:
  name: test
  do: {delay: "${'-5s'}"}
expect: {status: faulted, fault: value.type}
