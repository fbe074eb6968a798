// Prints the seconds per row of predict and predictInterval, over the rows of rows.txt.
import { readFileSync } from "node:fs";

const scorer = await import(process.argv[2]);
const [names, ...lines] = readFileSync("rows.txt", "utf8").trim().split(/\r?\n/).map((line) => line.split(" "));
const rows = lines.map((cells) => Object.fromEntries(names.map((name, i) => [name, +cells[i]])));

for (const score of [scorer.predict, (row) => scorer.predictInterval(row)[1]]) {
  let best = Infinity;
  for (let round = 0; round < 30; round++) {
    const start = performance.now();
    if (rows.reduce((sum, row) => sum + score(row), 0) === 0) throw new Error("nothing was scored");
    best = Math.min(best, performance.now() - start);
  }
  console.log(best / 1000 / rows.length);
}
