// The worker loop: unsupcheck's JSON-lines protocol, version 1. It needs Node.js 18 and no packages.

import { createInterface } from "node:readline";

// Throw this for an input that the implementation does not support.
export class Declined extends Error {}

// Each function takes one destructured object, such as ({ X, k, seed = 0 }). Matrices are arrays of rows.
export async function serve(functions, { conventions = {}, versions = {} } = {}) {
  const write = process.stdout.write.bind(process.stdout);
  const send = (message) => write(`${JSON.stringify(message, encodeValue)}\n`);
  process.stdout.write = process.stderr.write.bind(process.stderr); // stdout is for the protocol only

  const described = Object.entries(functions).map(([name, f]) => [name, describeFunction(name, f)]);
  send({ protocol: 1, functions: Object.fromEntries(described), conventions, versions });
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    send({ id: request.id, ...(await answerRequest(functions[request.function], request)) });
  }
  process.exit();
}

async function answerRequest(f, request) {
  const given = decodeValue(request.arguments);
  Math.random = seededRandom(request.seed);
  const start = performance.now();
  let reply;
  try {
    reply = { status: "ok", outputs: (await f(given)) ?? {} };
  } catch (error) {
    const frames = String(error?.stack).split("\n").filter((line) => /^\s+at /.test(line));
    const where = frames.filter((line) => !/answerRequest|serve|node:/.test(line)).slice(0, 3);
    const status = error instanceof Declined ? "declined" : "raised";
    reply = { status, message: String(error), where: where.map((line) => line.trim()).join("\n") };
  }
  const seconds = (performance.now() - start) / 1000;
  const original = decodeValue(request.arguments);
  const overwritten = Object.keys(original).filter((name) => !isUnchanged(original[name], given[name]));
  return { ...reply, seconds, overwritten };
}

function isUnchanged(before, after) {
  if (typeof before !== "object" || before === null) return Object.is(before, after);
  if (!Array.isArray(before)) return Object.keys(before).every((key) => isUnchanged(before[key], after[key]));
  return before.length === after?.length && before.every((item, i) => isUnchanged(item, after[i]));
}

function decodeValue(value) {
  if (typeof value !== "object" || value === null) return value;
  if (!value.shape) return Object.fromEntries(Object.entries(value).map(([k, v]) => [k, decodeValue(v)]));
  let next = 0;
  const nest = ([length, ...rest]) =>
    length === undefined ? Number(value.data[next++]) : Array.from({ length }, () => nest(rest));
  return nest(value.shape);
}

function encodeValue(key, value) {
  if (ArrayBuffer.isView(value)) return Array.from(value, Number);
  return typeof value === "number" && !Number.isFinite(value) ? String(value) : value;
}

// JavaScript cannot list a function's parameters, so they are read from its source.
function describeFunction(name, f) {
  const source = String(f).replace(/\/\*[^]*?\*\/|\/\/.*/g, "").replace(/"[^"]*"|'[^']*'/g, "0");
  const opening = source.match(/^[^(]*\(\s*\{/);
  if (!opening) throw new Error(`${name} must take one destructured object, such as ({ X, k })`);
  const parameters = [""];
  let depth = 0;
  for (const character of source.slice(opening[0].length)) {
    depth += "([{".includes(character) - ")]}".includes(character);
    if (depth < 0) break;
    if (depth === 0 && character === ",") parameters.push("");
    else if (depth === 0) parameters[parameters.length - 1] += character;
  }
  const names = (list) => list.flatMap((parameter) => parameter.trim().match(/^\w+/) ?? []);
  return { arguments: names(parameters), required: names(parameters.filter((p) => !p.includes("="))) };
}

// Math.random takes no seed, so a hashed counter stands in for it.
function seededRandom(seed) {
  const hash = (x) => {
    for (let round = 0; round < 3; round++) x = Math.imul(x ^ (x >>> 16), 0x2c1b3c6d);
    return (x ^ (x >>> 16)) >>> 0;
  };
  let counter = hash(seed + 1);
  return () => hash(counter++) / 2 ** 32;
}
