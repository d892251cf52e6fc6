// reorder.js's hcluster, by docs/protocol.md. It has no Ward's method and no cut.

const { hcluster } = require("reorder.js");

// The default distance of 2.2.4 skips the first column, a second bug that would hide the reported one.
const distance = (a, b) => Math.hypot(...a.map((x, j) => x - b[j]));

function linkage(X, method) {
  const merges = [];
  const visit = ({ id, left, right, dist, size }) => {
    if (!left) return;
    merges[id - X.length] = [Math.min(left.id, right.id), Math.max(left.id, right.id), dist, size];
    [left, right].forEach(visit);
  };
  visit(hcluster().distance(distance).linkage(method)(X));
  return { merges };
}

function answer({ X: { shape: [m, d], data }, method }) {
  if (method === "ward") return { status: "declined", message: "no Ward's method" };
  const X = Array.from({ length: m }, (_, i) => data.slice(i * d, (i + 1) * d));
  try {
    return { status: "ok", outputs: linkage(X, method), overwritten: String(X) === String(data) ? [] : ["X"] };
  } catch (error) {
    return { status: "raised", message: String(error) };
  }
}

const send = (message) => console.log(JSON.stringify(message));
send({ protocol: 1, functions: { linkage: { arguments: ["X", "method"] } } });
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  send({ id: request.id, ...answer(request.arguments) });
});
