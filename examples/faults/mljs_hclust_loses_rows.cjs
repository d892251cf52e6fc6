// group(k) drops a row when it must split a cluster of equal rows.

const { agnes } = require("ml-hclust");

const groups = agnes([[0], [0], [0]]).group(3).children;
console.log("input: 0, 0, 0, k = 3");
console.log("right: 3 rows in the groups");
console.log(`got: ${groups.flatMap((group) => group.indices()).length}`);
