// JSON text as indented lines, each with its JSON Pointer.
// It works on the text, since parsing would round large numbers and drop repeated keys.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"?|[{}[\],:]|[^ \t\r\n{}[\],:"]+/gs;
const NON_FINITE = /^-?(?:NaN|Infinity)$/;
const CLOSER = { "{": "}", "[": "]" };

/** Each line is `{ depth, path, parent, key, value, comma }`. Null if the text is not JSON. */
export function indent(text) {
  const tokens = text.replace(/^\ufeff/, "").match(TOKEN) ?? [];
  if (!isJson(tokens)) return null;
  const lines = [];
  const open = [];
  let key;
  for (let index = 0; index < tokens.length; index += 1) {
    const token = tokens[index];
    const parent = open.at(-1);
    if (token === ",") {
      lines.at(-1).comma = true;
    } else if (token === "}" || token === "]") {
      open.pop();
      parent.closer = { depth: open.length, parent, value: token };
      lines.push(parent.closer);
    } else if (tokens[index + 1] === ":") {
      key = JSON.parse(token);
      index += 1;
    } else {
      const step = key?.replaceAll("~", "~0").replaceAll("/", "~1") ?? parent?.size;
      const path = parent ? `${parent.path}/${step}` : "";
      const value = token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token;
      const line = { depth: open.length, path, parent, key, value, size: 0 };
      lines.push(line);
      if (parent) parent.size += 1;
      if (token in CLOSER && tokens[index + 1] === CLOSER[token]) line.value += tokens[++index];
      else if (token in CLOSER) open.push(line);
      key = undefined;
    }
  }
  return lines;
}

function isJson(tokens) {
  try {
    JSON.parse(tokens.map((each) => (NON_FINITE.test(each) ? "null" : each)).join(" "));
    return true;
  } catch {
    return false;
  }
}
