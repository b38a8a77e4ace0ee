// The loop that a user would write in Node. It checks only the schema.
import { createReadStream, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [modules, schemaFile, logFile] = process.argv.slice(2);
const Ajv = createRequire(`${modules}/`)("ajv/dist/2020");
const isValid = new Ajv({ strict: false }).compile(JSON.parse(readFileSync(schemaFile, "utf8")));
let rejected = 0;
const lines = createInterface({ input: createReadStream(logFile), crlfDelay: Infinity });
lines.on("line", (line) => {
  try {
    if (!isValid(JSON.parse(line))) rejected += 1;
  } catch {
    rejected += 1;
  }
});
lines.on("close", () => console.log(JSON.stringify({ summary: { rejected } })));
