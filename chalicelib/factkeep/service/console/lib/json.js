// JSON is handled as text, because JavaScript's numbers would round 12345678901234567890 and drop the ".0" of 1.0.
const tokensOf = (text) => text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g) ?? [];
const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** Valid JSON text as a tree. An object is a Map, a list an array, and anything else its own text. */
function treeOf(text, onRepeatedName) {
  const tokens = tokensOf(text).filter((token) => token !== ":" && token !== ",");
  let at = 0;
  function read() {
    const token = tokens[at++];
    if (!opens(token)) return token.startsWith('"') ? JSON.stringify(JSON.parse(token)) : token;
    const node = token === "{" ? new Map() : [];
    while (!closes(tokens[at])) {
      const item = read();
      if (token === "[") node.push(item);
      else (node.has(item) && onRepeatedName?.(item), node.set(item, read()));
    }
    at++;
    return node;
  }
  return read();
}

function textOf(node) {
  if (node instanceof Map) return `{${[...node].map(([name, value]) => `${name}:${textOf(value)}`).join(",")}}`;
  return Array.isArray(node) ? `[${node.map(textOf).join(",")}]` : node;
}

/** Why a fact cannot hold this JSON, as a `reason` of the service, or null. */
export function jsonProblem(text) {
  try {
    let problem = JSON.parse(text) === null ? "null" : null;
    treeOf(text, () => (problem = "duplicate_name"));
    return problem;
  } catch {
    return "not_json";
  }
}

function merge(base, mine, theirs) {
  if (textOf(mine) === textOf(base)) return theirs;
  if (textOf(theirs) === textOf(base)) return mine;
  const sides = [base, mine, theirs];
  if (sides.every((side) => side instanceof Map)) {
    const names = new Set([...theirs.keys(), ...mine.keys()]);
    const merged = [...names].map((name) => [name, merge(...sides.map((side) => side.get(name)))]);
    return new Map(merged.filter(([, value]) => value !== undefined));
  }
  if (sides.every(Array.isArray)) {
    const [inBase, inMine, inTheirs] = sides.map((list) => new Set(list.map(textOf)));
    const added = theirs.filter((item) => !inBase.has(textOf(item)) && !inMine.has(textOf(item)));
    return [...mine.filter((item) => inTheirs.has(textOf(item)) || !inBase.has(textOf(item))), ...added];
  }
  return mine;
}

/** Both sides' changes to `base`, field by field and item by item. Where both changed one, `mine` wins. */
export const mergeJson = (base, mine, theirs) => textOf(merge(treeOf(base), treeOf(mine), treeOf(theirs)));

/** Valid JSON text with one item on a line. */
export function indent(text) {
  let depth = 0;
  const newline = () => `\n${"  ".repeat(depth)}`;
  const laidOut = tokensOf(text).map((token, at, tokens) => {
    if (opens(token) && !closes(tokens[at + 1])) return (depth++, token + newline());
    if (closes(token) && !opens(tokens[at - 1])) return (depth--, newline() + token);
    if (token === ",") return token + newline();
    return token === ":" ? ": " : token;
  });
  return laidOut.join("");
}

const spaced = (token) => (token === ":" || token === "," ? `${token} ` : token);

/** JSON text, or its start, on one line. */
export const oneLine = (text) => tokensOf(text).map(spaced).join("");

/** Valid JSON text without the spaces between its items. */
export const compact = (text) => tokensOf(text).join("");

/** Parses a tool's reply, and gives its facts the `value_json` that the admin routes send. */
export function parseToolReply(text) {
  const tokens = tokensOf(text);
  const out = [];
  for (let at = 0; at < tokens.length; at++) {
    if (tokens[at] !== '"value"' || tokens[at + 1] !== ":" || tokens[at + 2].startsWith('"')) {
      out.push(tokens[at]);
      continue;
    }
    const start = at + 2;
    let depth = 0;
    for (at = start; (depth += opens(tokens[at]) - closes(tokens[at])) > 0;) at++;
    out.push(`"value_json":${JSON.stringify(tokens.slice(start, at + 1).join(""))}`);
  }
  return JSON.parse(out.join(""));
}
