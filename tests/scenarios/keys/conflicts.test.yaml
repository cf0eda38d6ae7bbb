name: two different requests under one key are a conflict
workflow:
  name: pages
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 3}
          do:
            - {id: upload, http: {url: "https://files.example.com/parts", body: {page: "${page}"}}}
            - set: {page: "${page + 1}"}
stand-ins:
  upload: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: {code: task.key-conflict, step: upload, data: {properties: [body]}}
  calls: {upload: 2}
---
name: an explicit key replaces the iteration index
workflow:
  name: pages
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 3}
          do:
            - {id: upload, key: "${page}", http: {url: "https://files.example.com/parts", body: {page: "${page}"}}}
            - set: {page: "${page + 1}"}
stand-ins:
  upload: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {upload: [1, 2, 2, 3]}
---
name: now() and attempt are excluded from request comparison
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: {at: "${now()}", attempt: "${attempt}"}}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  keys: {submit: [1, 1]}
---
name: a change in a property that also reads now() is a conflict
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: {at: "${now()}", count: "${count}"}}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {submit: 1}
---
name: changed headers and credentials are not a conflict
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: x, headers: {x-count: "${count}"}, auth: {bearer: "t${count}"}}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  keys: {submit: [1, 1]}
---
name: a changed GET request is not a conflict
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", query: {count: "${count}"}}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  calls: {submit: 2}
---
name: a changed request without a key is not a conflict
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: "${count}", idempotency-key: false}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  calls: {submit: 2}
---
name: a changed request with its own key is not a conflict
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: "${count}", idempotency-key: "job-${count}"}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  calls: {submit: 2}
---
name: the corrected form of a rejected request gets a new key
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: "${count}"}}
stand-ins:
  submit: [{fault: {code: http.422, retryable: false}}, {result: ok}]
expect:
  keys: {submit: [1, 2]}
---
name: the corrected form of an unsent request gets a new key
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: "${count}"}}
stand-ins:
  submit: [{fault: {code: http.connect}}, {result: ok}]
expect:
  keys: {submit: [1, 2]}
---
name: a rejected request that is repeated unchanged keeps its key
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: x}}
stand-ins:
  submit: [{fault: {code: http.429}}, {result: ok}]
expect:
  keys: {submit: [1, 1]}
---
name: an explicit key per attempt gives each attempt a new idempotency key
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, key: "${attempt}", http: {url: "https://jobs.example.com/run", body: "${count}"}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
expect:
  keys: {submit: [1, 2]}
---
name: an operator sends a conflicting request under a new key
workflow:
  name: twice
  vars: {count: 0}
  do:
    retry:
      when: true
      do:
        - set: {count: "${count + 1}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: "${count}"}}
stand-ins:
  submit: [{fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true, new-key: true}
expect:
  keys: {submit: [1, 2]}
---
name: a rejection does not release a key that an earlier attempt may have used
workflow:
  name: third
  do:
    retry:
      do:
        - set: {amount: "${1 if attempt < 3 else 2}"}
        - {id: submit, http: {url: "https://jobs.example.com/run", body: "${amount}"}}
stand-ins:
  submit: [{fault: {code: http.timeout}}, {fault: {code: http.429}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {submit: 2}
---
name: an operator's retry is compared with the earlier request
workflow:
  name: changed
  vars: {amount: 1}
  do:
    parallel:
      - {id: submit, http: {url: "https://jobs.example.com/run", body: "${amount}"}}
      - [{delay: 1m}, {set: {amount: 2}}]
stand-ins:
  submit: [{fault: {code: http.timeout}}, {result: ok}]
events: {at: 1h, retry: true}
expect:
  status: faulted
  fault: task.key-conflict
  calls: {submit: 1}
---
name: a new key also applies to a step that has no conflict
workflow:
  name: once
  do: {id: submit, http: {url: "https://jobs.example.com/run", body: x}}
stand-ins:
  submit: [{fault: {code: http.503}}, {fault: {code: http.503}}, {result: ok}]
events:
  - {at: 1h, retry: true, new-key: true}
  - {at: 2h, retry: true}
expect:
  keys: {submit: [1, 2, 2]}
---
name: without a retry, an explicit key is compared across the instance
workflow:
  name: duplicates
  do:
    for-each:
      in: [{id: 1, amount: 5}, {id: 1, amount: 6}]
      do: {id: submit, key: "${item.id}", http: {url: "https://jobs.example.com/run", body: "${item}"}}
stand-ins:
  submit: {result: ok}
expect:
  status: faulted
  fault: task.key-conflict
  calls: {submit: 1}
---
name: a null key is an error
workflow:
  name: nothing
  do: {id: submit, key: "${null}", http: {url: "https://jobs.example.com/run", body: x}}
stand-ins:
  submit: {result: ok}
expect: {status: faulted, fault: value.type, calls: {submit: 0}}
---
name: an explicit key inside an undone step gets a new idempotency key
workflow:
  name: again
  do:
    retry:
      do:
        saga:
          - sequence: {do: {id: submit, key: fixed, http: {url: "https://jobs.example.com/run", body: x}}}
            undo: {log: undone}
          - {id: ship, http: "https://post.example.com/ship"}
stand-ins:
  submit: {result: ok}
  ship: [{fault: {code: http.503}}, {result: ok}]
expect:
  keys: {submit: [1, 2]}
---
name: a conflict is found across calls
workflow:
  name: parent
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 3}
          do:
            - call: {workflow: child, input: "${page}"}
            - set: {page: "${page + 1}"}
workflows:
  - {name: child, do: {id: upload, http: {url: "https://jobs.example.com/run", body: {page: "${input}"}}}}
stand-ins:
  upload: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {upload: 2}
---
name: a call that is repeated renews only the keys of undone steps
workflow:
  name: parent
  do: {retry: {do: {call: child}}}
workflows:
  - name: child
    do:
      - {id: notify, http: {url: "https://jobs.example.com/run", body: started}}
      - saga:
          - {id: reserve, http: {url: "https://jobs.example.com/run", body: reserve}, undo: {log: released}}
          - {id: ship, http: "https://post.example.com/ship"}
stand-ins:
  notify: {result: ok}
  reserve: {result: ok}
  ship: [{fault: {code: http.503}}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {notify: [1, 1, 1], reserve: [1, 2, 3]}
---
name: a call that is not awaited is compared by its input
workflow:
  name: parent
  vars: {count: 0}
  do:
    retry:
      do:
        - set: {count: "${count + 1}"}
        - call: {workflow: child, input: "${count}", wait: false}
        - {id: submit, http: "https://jobs.example.com/status"}
workflows:
  - {name: child, do: {log: started}}
stand-ins:
  submit: {fault: {code: http.503}}
expect:
  status: faulted
  fault: task.key-conflict
  calls: {submit: 1}
---
name: a new key for a conflict does not apply to another faulted step
workflow:
  name: both
  do:
    parallel:
      - {id: charge, http: {url: "https://pay.example.com/charge", body: x}}
      - for-each:
          in: [1, 2]
          do: {id: submit, key: same, http: {url: "https://jobs.example.com/run", body: "${item}"}}
stand-ins:
  charge: [{fault: {code: http.timeout}}, {result: ok}]
  submit: {result: ok}
events: {at: 1h, retry: true, new-key: true}
expect:
  keys: {charge: [1, 1], submit: [1, 2]}
