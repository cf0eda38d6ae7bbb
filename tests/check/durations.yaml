name: durations
do:
  - delay: 5
  - delay: -5s
  - delay: 1 month
  - delay: soon
  - delay: {until: 2030-01-01 09:00}
