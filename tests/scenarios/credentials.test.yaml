name: a token is redacted from every copy, and the workflow can still read it
workflow:
  name: a
  do:
    - {http: "https://auth.test/token", id: login, as: login}
    - set: {copy: "${login.body.access_token}"}
    - delay: 1d
    - log: "copy=${copy} type=${login.body.token_type} cursor=${login.body.next_page_token}"
    - log: "${ {'quoted': copy} | tojson | tojson }"
    - log: "https://a.test/?q=${copy | urlencode}"
    - log: "session ${login.headers['set-cookie'][0] | split(';') | first | split('=') | last}"
    - {http: {url: "https://api.test", body: "${copy}"}, id: use}
  output: ${copy}
stand-ins:
  login:
    result:
      headers: {set-cookie: ["sid=CANARY-cookie; HttpOnly"]}
      body: {access_token: 'CANARY+"1"', token_type: Bearer, next_page_token: page-two}
  use: {result: null}
expect:
  output: 'CANARY+"1"'
  calls: {use: [{body: 'CANARY+"1"'}]}
  trace:
    - login completed
    - log copy=[redacted] type=Bearer cursor=page-two
    - 'log "{\"quoted\": \"[redacted]\"}"'
    - log https://a.test/?q=[redacted]
    - log session [redacted]
    - use completed
---
name: a password input is redacted from logs and from the fault, and catch can read its value
workflow:
  name: a
  inputs: {user: {type: string}, pin: {type: string, format: password}}
  do:
    - try:
        do: {throw: {code: denied, message: "wrong pin ${input.pin}"}}
        catch: [{do: {log: "intact: ${'yes' if fault.message == 'wrong pin 4711' else 'no'}"}}]
    - log: "${input.user} sent ${input.pin} for order 147110"
    - throw: {code: denied, message: "wrong pin ${input.pin}", data: ["${input.pin}"]}
input: {user: alice, pin: "4711"}
expect:
  status: failed
  fault: {code: denied, message: "wrong pin [redacted]", data: ["[redacted]"]}
  trace: ["log intact: yes", "log alice sent [redacted] for order 147110"]
---
name: credentials stay redacted in a callee and in its caller
workflow:
  name: a
  inputs: {passcode: {format: password}}
  do:
    - {call: {workflow: child, input: {text: "is ${input.passcode}"}}, as: returned}
    - log: "parent ${returned}"
workflows:
  - name: child
    do:
      - log: "child ${input.text}"
      - {http: "https://auth.test", as: response}
    output: ${response.refresh_token}
input: {passcode: CANARY-1}
stand-ins: {http: {result: {refresh_token: CANARY-2}}}
expect:
  trace: ["log parent [redacted]", "[child] log child is [redacted]"]
---
name: the result of a sensitive step is redacted, and so are the results inside it
workflow:
  name: a
  do:
    - retry:
        do: [{http: "https://hr.test", as: person}, {log: "inside ${person.ssn}"}]
      sensitive: true
    - log: "after ${person.ssn}, ${person.salary}, ${person}"
  output: ${person}
stand-ins: {http: {result: {ssn: 078-05-1120, salary: 98765}}}
expect:
  output: {ssn: 078-05-1120, salary: 98765}
  trace: ["log inside [redacted]", "log after [redacted], [redacted], [redacted]"]
---
name: a variable with a credential's name is a credential
workflow:
  name: a
  vars: {api_key: CANARY-key}
  do: {log: "using ${api_key}"}
expect:
  trace: ["log using [redacted]"]
