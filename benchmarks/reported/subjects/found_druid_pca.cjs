// DruidJS's PCA, which projects the rows without centering them.

const { readFileSync } = require("fs");
const { serve } = require("./found_serve.cjs");

// The bundle is UMD, but some releases mark it as an ES module, which require refuses.
const druid = {};
new Function("exports", "module", readFileSync(require.resolve("@saehrimnir/druidjs"), "utf8"))(druid, {});

function pca({ X, k }) {
  const model = new druid.PCA(druid.Matrix.from(X), druid.version.startsWith("0.3.") ? k : { d: k });
  const scores = model.transform();
  return { scores: X.map((_, i) => scores.row(i)) };
}

serve("pca", pca, ["X", "k"], [], { centered: false });
