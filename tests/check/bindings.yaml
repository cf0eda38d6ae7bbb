name: bindings
schedules:
  nightly: {cron: "61 * * * *"}
  local: {every: 1h, zone: Europe/Berln}
  ping: {every: 1h, step: {htp: /}}
triggers:
  long: {event: e, workflow: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx}
  paid: {event: order.paid, when: "${evnt.data}"}
do: []
