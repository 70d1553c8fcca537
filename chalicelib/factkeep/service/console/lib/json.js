// JSON is handled as text, because JavaScript's numbers would round 12345678901234567890 and drop the ".0" of 1.0.
const tokensOf = (text) => text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]:,]|[^\s{}[\]:,"]+/g) ?? [];
const opens = (token) => token === "{" || token === "[";
const closes = (token) => token === "}" || token === "]";

/** Whether the text is JSON that a fact can hold, which is any but null. */
export function isFactJson(text) {
  try {
    return JSON.parse(text) !== null;
  } catch {
    return false;
  }
}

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
