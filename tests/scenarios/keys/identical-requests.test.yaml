name: a request that moves to another iteration is not sent again
workflow:
  name: pages
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 2}
          do:
            - if:
                test: ${page > 0}
                then: {id: upload, http: {url: "https://files.example.com/parts", body: {page: "${page}"}}}
            - set: {page: "${page + 1}"}
stand-ins:
  upload: [{fault: {code: http.timeout}}, {result: ok}]
expect:
  status: faulted
  fault: {code: task.key-conflict, step: upload}
  calls: {upload: 1}
---
name: an item of a later page is not paid again when the loop restarts at that page
workflow:
  name: pages
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 2}
          do:
            - for-each:
                in: ${[['a', 'b'], ['c', 'd']][page]}
                do: {id: pay, http: {url: "https://bank.example.com/payments", body: {invoice: "${item}"}}}
            - set: {page: "${page + 1}"}
stand-ins:
  pay: [{result: ok}, {result: ok}, {result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {pay: 4}
---
name: an explicit key identifies the items of a later page
workflow:
  name: pages
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 2}
          do:
            - for-each:
                in: ${[['a', 'b'], ['c', 'd']][page]}
                do: {id: pay, key: "${item}", http: {url: "https://bank.example.com/payments", body: {invoice: "${item}"}}}
            - set: {page: "${page + 1}"}
stand-ins:
  pay: [{result: ok}, {result: ok}, {result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 3, 4, 3, 4]}
---
name: identical requests of one attempt get distinct keys
workflow:
  name: pings
  do:
    retry:
      do:
        for-each:
          in: [a, b, c]
          do: {id: ping, http: {method: POST, url: "https://jobs.example.com/ping"}}
stand-ins:
  ping: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {ping: [1, 2, 1, 2, 3]}
---
name: an operator sends an identical request under a new key
workflow:
  name: pages
  vars: {page: 0}
  do:
    retry:
      do:
        while:
          test: ${page < 2}
          do:
            - if:
                test: ${page > 0}
                then: {id: upload, http: {url: "https://files.example.com/parts", body: {page: "${page}"}}}
            - set: {page: "${page + 1}"}
stand-ins:
  upload: [{fault: {code: http.timeout}}, {result: ok}]
events:
  - {at: 1h, retry: true, new-key: true}
expect:
  keys: {upload: [1, 2]}
