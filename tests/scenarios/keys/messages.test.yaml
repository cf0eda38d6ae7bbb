name: a message is redelivered to the next attempt
workflow:
  name: jobs
  do:
    - retry:
        do:
          - {receive: jobs, as: job}
          - {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}
    - {receive: jobs, as: next}
  output: ["${job}", "${next}"]
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: first}
  - {send: jobs, value: second}
expect:
  output: [first, second]
  keys: {submit: [1, 1]}
---
name: the message of a completed iteration is not redelivered
workflow:
  name: jobs
  do:
    retry:
      do:
        while:
          test: true
          do:
            - {receive: jobs, as: job}
            - {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}
stand-ins:
  submit: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {send: jobs, value: b}
  - {send: jobs, value: c}
expect:
  status: waiting
  calls: {submit: [{body: {job: a}}, {body: {job: b}}, {body: {job: b}}, {body: {job: c}}]}
  keys: {submit: [1, 2, 2, 3]}
---
name: an iteration is identified by a message that a nested step dequeued
workflow:
  name: jobs
  do:
    retry:
      do:
        while:
          test: true
          do:
            race:
              - wait: {receive: jobs, as: job}
                do: {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}
stand-ins:
  submit: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {send: jobs, value: b}
  - {send: jobs, value: c}
expect:
  status: waiting
  keys: {submit: [1, 2, 2, 3]}
---
name: a handled event is an iteration
workflow:
  name: jobs
  do:
    retry:
      do:
        handle:
          do: {delay: 1h}
          events:
            - wait: {receive: jobs, as: job}
              do: {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}
stand-ins:
  submit: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {send: jobs, value: b}
  - {send: jobs, value: c}
expect:
  calls: {submit: [{body: {job: a}}, {body: {job: b}}, {body: {job: b}}, {body: {job: c}}]}
  keys: {submit: [1, 2, 2, 3]}
---
name: until dequeues a new message for each poll
workflow:
  name: jobs
  do:
    retry:
      until: ${result == "yes"}
      do: {receive: jobs}
events:
  - {send: jobs, value: no}
  - {send: jobs, value: yes}
expect: {output: yes}
---
name: an outer attempt gets only the message that ended the polling
workflow:
  name: jobs
  do:
    retry:
      do:
        - retry: {attempts: 2, until: "${result != 'no'}", do: {receive: jobs}}
          as: job
        - {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: no}
  - {send: jobs, value: a}
  - {send: jobs, value: b}
expect:
  calls: {submit: [{body: {job: a}}, {body: {job: a}}]}
---
name: another branch does not take a message that awaits redelivery
workflow:
  name: jobs
  do:
    parallel:
      - retry: {delay: 1h, do: [{receive: jobs, as: job}, {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}]}
      - [{delay: 1m}, {receive: jobs}]
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {at: 2h, send: jobs, value: b}
expect:
  output: [ok, b]
  calls: {submit: [{body: {job: a}}, {body: {job: a}}]}
---
name: a message that the next attempt does not dequeue is delivered to a later step
workflow:
  name: jobs
  do:
    - retry:
        do:
          if:
            test: ${attempt == 1}
            then: [{receive: jobs, as: job}, {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}]
    - receive: jobs
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {send: jobs, value: b}
expect: {output: a}
---
name: an operator's retry of a timeout redelivers its messages
workflow:
  name: jobs
  do:
    timeout:
      after: 1m
      do: [{receive: jobs, as: job}, {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}]
stand-ins:
  submit: [{result: ok, after: 5m}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {send: jobs, value: b}
  - {at: 1h, retry: true}
expect:
  calls: {submit: [{body: {job: a}}, {body: {job: a}}]}
  keys: {submit: [1, 1]}
---
name: a large message is redelivered whole
workflow:
  name: jobs
  do:
    - send: {queue: jobs, value: "${'x' * 5000}"}
    - retry: {do: [{receive: jobs, as: job}, {id: submit, http: {url: "https://jobs.example.com/run", body: {job: "${job}"}}}]}
  output: ${job | length}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect: {output: 5000}
---
name: each item's message is redelivered to that item
workflow:
  name: approvals
  do:
    retry:
      do:
        for-each:
          in: [x, y]
          do:
            - {receive: approvals, as: approval}
            - {id: pay, http: {url: "https://bank.example.com/payments", body: {approval: "${approval}", invoice: "${item}"}}}
stand-ins:
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events:
  - {send: approvals, value: a}
  - {send: approvals, value: b}
  - {send: approvals, value: c}
expect:
  calls:
    pay:
      - {body: {approval: a, invoice: x}}
      - {body: {approval: b, invoice: y}}
      - {body: {approval: a, invoice: x}}
      - {body: {approval: b, invoice: y}}
  keys: {pay: [1, 2, 1, 2]}
---
name: a batch that a loop has collected is redelivered
workflow:
  name: batches
  do:
    retry:
      do:
        - for-each: {in: [1, 2], do: {receive: jobs}}
          as: batch
        - {id: submit, http: {url: "https://jobs.example.com/run", body: {jobs: "${batch}"}}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
events:
  - {send: jobs, value: a}
  - {send: jobs, value: b}
  - {send: jobs, value: c}
  - {send: jobs, value: d}
expect:
  calls: {submit: [{body: {jobs: [a, b]}}, {body: {jobs: [a, b]}}]}
  keys: {submit: [1, 1]}
---
name: the messages of compensated iterations are redelivered
workflow:
  name: orders
  do:
    retry:
      do:
        saga:
          - for-each:
              in: [1, 2]
              do:
                - {receive: orders, as: order}
                - id: charge
                  http: {url: "https://bank.example.com/charges", body: {order: "${order}"}}
                  undo: {id: refund, http: {url: "https://bank.example.com/refunds", body: {order: "${order}"}}}
stand-ins:
  charge: [{result: ok}, {fault: {code: http.429}}, {result: ok}]
  refund: {result: ok}
events:
  - {send: orders, value: a}
  - {send: orders, value: b}
  - {send: orders, value: c}
expect:
  calls:
    charge: [{body: {order: a}}, {body: {order: b}}, {body: {order: a}}, {body: {order: b}}]
    refund: [{body: {order: a}}]
---
name: a state machine does not redeliver the messages of a completed cycle
workflow:
  name: totals
  vars: {total: 0}
  do:
    retry:
      do:
        state-machine:
          start: open
          states:
            open:
              transitions:
                - wait: {receive: amounts, as: amount}
                  do:
                    - {id: pay, http: {url: "https://bank.example.com/payments", body: {amount: "${amount}"}}}
                    - set: {total: "${total + amount}"}
                  to: open
                - {wait: {delay: 1h}, to: closed}
            closed: {}
  output: ${total}
stand-ins:
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events:
  - {send: amounts, value: 1}
  - {send: amounts, value: 10}
expect:
  output: 11
  keys: {pay: [1, 2, 2]}
---
name: a repeated call gets the message that the earlier callee had not finished
workflow:
  name: orders
  do:
    parallel:
      - retry: {do: {call: {workflow: payment}}}
      - [{receive: ready, as: callee}, {send: {to: "${callee}", queue: approvals, value: a}}]
workflows:
  - name: payment
    do:
      - send: {to: test, queue: ready, value: "${instance.id}"}
      - {receive: approvals, as: approval}
      - {id: pay, http: {url: "https://bank.example.com/payments", body: {approval: "${approval}"}}}
stand-ins:
  pay: [{fault: {code: http.503}}, {result: ok}]
expect:
  calls: {pay: [{body: {approval: a}}, {body: {approval: a}}]}
  keys: {pay: [1, 1]}
