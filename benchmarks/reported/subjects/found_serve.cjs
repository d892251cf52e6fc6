// The loop of docs/protocol.md for the Node.js subjects. Matrices are arrays of rows.

class Declined extends Error {}

function decode(value) {
  if (!value?.shape) return value;
  const [m, d] = value.shape;
  return Array.from({ length: m }, (_, i) => value.data.slice(i * d, (i + 1) * d).map(Number));
}

function encode(_, value) {
  if (ArrayBuffer.isView(value)) return Array.from(value);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

// Math.random takes no seed, so a hashed counter stands in for it.
function seeded(seed) {
  const hash = (x) => {
    for (let round = 0; round < 3; round++) x = Math.imul(x ^ (x >>> 16), 0x2c1b3c6d);
    return (x ^ (x >>> 16)) >>> 0;
  };
  let counter = hash(seed + 1);
  return () => hash(counter++) / 2 ** 32;
}

function answer(call, request) {
  const names = Object.keys(request.arguments);
  const given = Object.fromEntries(names.map((name) => [name, decode(request.arguments[name])]));
  Math.random = seeded(request.seed);
  try {
    const outputs = call(given);
    const overwritten = names.filter((name) => String(given[name]) !== String(decode(request.arguments[name])));
    return { status: "ok", outputs, overwritten };
  } catch (error) {
    return { status: error instanceof Declined ? "declined" : "raised", message: String(error) };
  }
}

function serve(name, call, required, optional = [], conventions = {}) {
  const send = (message) => process.stdout.write(JSON.stringify(message, encode) + "\n");
  const functions = { [name]: { arguments: [...required, ...optional], required } };
  send({ protocol: 1, functions, conventions: { [name]: conventions } });
  require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const request = JSON.parse(line);
    send({ id: request.id, ...answer(call, request) });
  });
}

module.exports = { Declined, serve };
