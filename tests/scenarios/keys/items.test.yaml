name: an item keeps its key when the list before it shrinks
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b, c]}, {result: [b, c]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 2, 3]}
---
name: an item keeps its key when the list is reordered and grows
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b]}, {result: [d, b, a]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 3, 2, 1]}
---
name: an item's key is independent of its field order
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [{id: 1, to: x}, {id: 2, to: y}]}, {result: [{to: y, id: 2}]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 2]}
---
name: equal items are distinguished by their occurrence index
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [5, 5, 7]}, {result: [7, 5, 5]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 3, 1, 2]}
---
name: a value that occurs fewer times is a conflict
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [5, 5, 5]}, {result: [5, 5]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {pay: 2}
---
name: a new item that replaces an unfinished item is a conflict
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b, c]}, {result: [b2, c]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {pay: 2, owed: 2}
---
name: an unfinished item may disappear if no item is new
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b, c]}, {result: [c]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 3]}
---
name: an item whose request was rejected may be replaced
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b]}, {result: [b2]}]
  pay: [{result: ok}, {fault: {code: http.429}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 3]}
---
name: an operator sends an ambiguous item under a new key
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b, c]}, {result: [b2, c]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true, new-key: true}
expect:
  keys: {pay: [1, 2, 3, 4]}
---
name: a plain retry does not resolve an ambiguous item
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b, c]}, {result: [b2, c]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
events: {at: 1h, retry: true}
expect:
  status: faulted
  fault: task.key-conflict
  calls: {pay: 2}
---
name: a finished item that returns with a changed field is not paid again
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: {method: POST, url: "https://bank.example.com/pay/${item.id}"}}
stand-ins:
  owed: [{result: [{id: 1, state: open}, {id: 2, state: open}]}, {result: [{id: 1, state: paid}, {id: 2, state: open}]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  status: faulted
  fault: task.key-conflict
  calls: {pay: 2}
---
name: an explicit key identifies an item whose fields change
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, key: "${item.id}", http: {method: POST, url: "https://bank.example.com/pay/${item.id}"}}
stand-ins:
  owed: [{result: [{id: 1, state: open}, {id: 2, state: open}]}, {result: [{id: 2, state: pending}, {id: 3, state: open}]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 2, 3]}
---
name: an ambiguous list is not a conflict for read-only requests
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${owed}
            do: {id: pay, http: "https://bank.example.com/status/${item}"}
stand-ins:
  owed: [{result: [a, b]}, {result: [b2]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  calls: {pay: 3}
---
name: a long list keeps its keys
workflow:
  name: invoices
  do:
    retry:
      do:
        - {id: owed, http: "https://books.example.com/owed", as: owed}
        - for-each:
            in: ${range(owed, 12)}
            do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: 0}, {result: 10}]
  pay: [{result: ok}, {result: ok}, {result: ok}, {result: ok}, {result: ok}, {result: ok}, {result: ok}, {result: ok}, {result: ok}, {result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 11, 12]}
---
name: items keep their keys inside a called workflow
workflow:
  name: nightly
  do: {retry: {do: {call: invoices}}}
workflows:
  - name: invoices
    do:
      - {id: owed, http: "https://books.example.com/owed", as: owed}
      - for-each:
          in: ${owed}
          do: {id: pay, http: {url: "https://bank.example.com/pay", body: {invoice: "${item}"}}}
stand-ins:
  owed: [{result: [a, b, c]}, {result: [b, c]}]
  pay: [{result: ok}, {fault: {code: http.503}}, {result: ok}]
expect:
  keys: {pay: [1, 2, 2, 3]}
