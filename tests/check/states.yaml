name: states
do:
  state-machine:
    start: opne
    states:
      open:
        transitions: [{wait: {receive: close}, to: shut}]
      closed: {}
