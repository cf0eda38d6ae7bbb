name: a misspelt field triggers no refund
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
      - {id: typo, log: "${paid.reciept}"}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
expect: {status: faulted, fault: expression, calls: {charge: 1, refund: 0}}
---
name: a skip continues the saga from the faulted step
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
      - {id: typo, log: "${paid.reciept}"}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
events: {at: 1h, skip: done}
expect: {output: done, calls: {charge: 1, refund: 0}}
---
name: a retry that would compensate does not handle a defect
workflow:
  name: order
  do:
    retry:
      do:
        saga:
          - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
          - {id: typo, log: "${paid.reciept}"}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
expect: {status: faulted, fault: expression, calls: {charge: 1, refund: 0}}
---
name: a retry inside the saga handles a defect
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
      - retry: {do: [{id: ship, http: "https://post.example.com/ship", as: parcel}, {log: "${parcel.code}"}]}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
  ship: [{result: {}}, {result: {code: 7}}]
expect: {calls: {ship: 2, refund: 0}}
---
name: a catch handles a defect
workflow:
  name: order
  do:
    try:
      do:
        saga:
          - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
          - {id: typo, log: "${paid.reciept}"}
      catch: [{code: expression, do: {log: caught}}]
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
expect: {calls: {refund: 1}}
---
name: a 403 compensates nothing and does not fail the instance
workflow:
  name: order
  do:
    saga: [{id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}, {id: ship, http: "https://post.example.com/ship"}]
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
  ship: [{fault: {code: http.403, retryable: false}}, {result: ok}]
events: {at: 1h, retry: true}
expect: {calls: {charge: 1, ship: 2, refund: 0}}
---
name: a thrown fault is a business failure regardless of its code
workflow:
  name: order
  do:
    saga: [{id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}, {throw: http.403}]
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
expect: {status: failed, fault: http.403, calls: {refund: 1}}
---
name: a defect in a callee does not start the caller's compensation
workflow:
  name: order
  do:
    saga: [{id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}, {call: child}]
workflows:
  - {name: child, do: {log: "${input.missing}"}}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
expect: {status: faulted, fault: expression, calls: {refund: 0}}
---
name: a caller's retry does not compensate a callee's saga for a defect
workflow:
  name: order
  do: {retry: {do: {call: child}}}
workflows:
  - name: child
    do:
      saga:
        - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
        - {id: typo, log: "${paid.reciept}"}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
expect: {status: faulted, fault: expression, calls: {charge: 1, refund: 0}}
---
name: an error in a retry's condition compensates nothing
workflow:
  name: order
  do:
    saga:
      - {id: charge, http: {method: POST, url: "https://pay.example.com/charge"}, as: paid, undo: {id: refund, http: {method: POST, url: "https://pay.example.com/refund"}}}
      - retry: {when: "${fault.data.missing}", do: {id: ship, http: "https://post.example.com/ship"}}
stand-ins:
  charge: {result: {receipt: R1}}
  refund: {result: ok}
  ship: {fault: {code: http.503}}
expect: {status: faulted, fault: expression, calls: {ship: 1, refund: 0}}
---
name: a defect does not run finally
workflow:
  name: export
  do: {try: {do: {log: "${input.missing}"}, finally: {log: closed}}}
expect: {status: faulted, trace: []}
---
name: a loop whose test faults continues from its iteration
workflow:
  name: pages
  vars: {page: 0, limit: 3}
  do:
    parallel:
      - while:
          test: ${page < limit}
          do: [{id: upload, http: {url: "https://jobs.example.com/run", body: "${page}"}}, {set: {page: "${page + 1}", limit: "${'x' if page == 2 else limit}"}}]
      - [{delay: 1m}, {set: {limit: 3}}]
stand-ins:
  upload: {result: ok}
events: {at: 1h, retry: true}
expect:
  keys: {upload: [1, 2, 3]}
