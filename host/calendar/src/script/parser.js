// The global `parser`, which records the script's method calls for methods.rs to interpret, and the entry points that
// engine.rs calls.

const MAX_METHOD_CALLS = 256;

// The `randomCounter` at the start of each predicate. It is far from the values that the script's top level uses.
const PREDICATE_RANDOM_COUNTER = 1 << 20;

// Each item is {name, values, stackTrace}. `values` is null until the method is called.
let methodCalls = [];
let recordsStackTraces = false;

const parser = new Proxy(Object.freeze({}), {
  get(_, name) {
    if (typeof name !== "string") return undefined;
    let call = recordMethodCall(name);
    return (...values) => {
      // A script can store the method in a variable, and call it several times.
      if (call.values) call = recordMethodCall(name);
      call.values = values;
      if (recordsStackTraces) call.stackTrace = String(new Error().stack);
      return parser;
    };
  },
});

function recordMethodCall(name) {
  if (methodCalls.length >= MAX_METHOD_CALLS) throw new RangeError(`more than ${MAX_METHOD_CALLS} calls on parser`);
  const call = { name, values: null, stackTrace: "" };
  methodCalls.push(call);
  return call;
}

const isSkip = (name) => name.toLowerCase() === "skip";
const isPredicate = (name) => name.toLowerCase() === "when" || isSkip(name);

// Evaluates `value` if it is a string, which is the type of a predicate in surging's C# signatures.
function toFunction(value) {
  return typeof value === "string" ? (0, eval)(`(${value}\n)`) : value;
}

// Runs `script` with `time` as the current time, and returns its method calls.
function runScript(script, time) {
  // An undeclared variable is a property of the global object, and must not keep its value from the previous slot.
  for (const name of Object.keys(globalThis)) delete globalThis[name];
  clock.time = time;
  clock.randomCounter = 0;
  clock.hasReadDate = false;
  clock.hasReadTime = false;
  methodCalls = [];
  script();
  return methodCalls;
}

defineHiddenProperty(globalThis, "parser", parser);

return (script) => ({
  listMethodCalls(time) {
    recordsStackTraces = true;
    return runScript(script, time).map(({ name, values, stackTrace }) => ({
      name,
      values: isPredicate(name) ? values?.map(toFunction) : values,
      stackTrace,
    }));
  },

  evaluatePredicates(slot, lastRun) {
    const results = [];
    // Every predicate is called, and gets the same random numbers, so that their order cannot affect the verdict.
    for (const { name, values } of runScript(script, slot)) {
      if (!values || !isPredicate(name)) continue;
      clock.randomCounter = PREDICATE_RANDOM_COUNTER;
      const returned = toFunction(values[0])(new SystemDate(lastRun));
      const hasValue = returned !== undefined && !(returned instanceof Promise);
      results.push({
        isSkip: isSkip(name),
        value: hasValue ? Boolean(returned) : null,
        hasReadDate: clock.hasReadDate,
        hasReadTime: clock.hasReadTime,
      });
    }
    return results;
  },
});
