# A loop in which a workflow updates the record that triggers it. Each iteration is a separate instance,
# and the event that an iteration emits is queued until that iteration has ended.
#
#   wend serve &
#   wend deploy examples/counter.yaml
#   wend record set counters main 0
#   wend record get counters main
name: counter
triggers:
  counter:
    event: record.changed
    when: ${event.data.list == 'counters' and event.data.value is number and event.data.value < 10000}
    allow-self: true
do:
  - delay: 1ms
  - record-set:
      list: counters
      key: ${input.data.key}
      value: ${input.data.value + 1}
