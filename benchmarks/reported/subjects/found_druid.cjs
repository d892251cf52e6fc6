// DruidJS's hierarchical clustering. It has no Ward's method, and cuts by height only.

const { readFileSync } = require("fs");
const { Declined, serve } = require("./found_serve.cjs");

// The bundle is UMD, but some releases mark it as an ES module, which require refuses.
const druid = {};
new Function("exports", "module", readFileSync(require.resolve("@saehrimnir/druidjs"), "utf8"))(druid, {});

function linkage({ X, method }) {
  if (method === "ward") throw new Declined("no Ward's method");
  const merges = [];
  const visit = ({ id, left, right, dist, size }) => {
    if (!left) return;
    merges[id - X.length] = [Math.min(left.id, right.id), Math.max(left.id, right.id), dist, size];
    [left, right].forEach(visit);
  };
  visit(new druid.Hierarchical_Clustering(druid.Matrix.from(X), method).root);
  return { merges };
}

serve("linkage", linkage, ["X", "method"]);
