// Files in and out. The service reads and writes every format; the page only carries bytes.
import { admin, ApiError } from "./api.js";

const ATTEMPTS = 4;
const WORTH_RETRYING = [0, 429, 502, 503, 504];

const decode = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

const encode = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split("base64,")[1] ?? "");
    reader.onerror = () => reject(new ApiError(0, { code: "file_changed" }));
    reader.readAsDataURL(blob);
  });

/** One step of an import or export. Each is safe to repeat, so a hiccup does not end a long job. */
async function step(path, body, signal) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await admin("POST", path, { body, signal });
    } catch (error) {
      if (attempt === ATTEMPTS || !WORTH_RETRYING.includes(error.status)) throw error;
      await new Promise((resolve) => setTimeout(resolve, 250 * 2 ** attempt));
    }
  }
}

/** Inflates one member of an XLSX file. The service wraps it as gzip, whose checksum finds damage. */
function unpack(file, { before, offset, length, after, size }) {
  let seen = 0;
  const noLarger = new TransformStream({
    transform: (chunk, out) => ((seen += chunk.length) > size ? out.error() : out.enqueue(chunk)),
  });
  const packed = new Blob([decode(before), file.slice(offset, offset + length), decode(after)]);
  const stream = packed.stream().pipeThrough(new DecompressionStream("gzip")).pipeThrough(noLarger);
  return new Response(stream)
    .blob()
    .catch(() => Promise.reject(new ApiError(400, { code: "bad_file", message: "The file is damaged." })));
}

/** Sends the byte ranges that the service asks for until it is done. Returns its last reply, with every problem. */
export async function importFile(path, file, options, { signal, onProgress }) {
  const sources = { file, scratch: new Blob() };
  const problems = [];
  const read = async ({ source, offset, length }) => ({
    source,
    offset,
    data: await encode(sources[source].slice(offset, offset + length)),
  });
  let reply = { state: null, need: [], append: [] };
  do {
    for (const piece of reply.append) {
      sources.scratch = new Blob([
        sources.scratch,
        piece.unpack ? await unpack(file, piece.unpack) : decode(piece.data),
      ]);
    }
    const parts = await Promise.all(reply.need.map(read));
    reply = await step(path, { ...options, size: file.size, state: reply.state, parts }, signal);
    problems.push(...reply.problems);
    onProgress(reply);
  } while (!reply.done);
  return { ...reply, problems: problems.sort((a, b) => (a.sheet ?? "").localeCompare(b.sheet ?? "") || a.row - b.row) };
}

/** Saves an export once it is whole, so a failure never leaves half a file. Returns its number of rows. */
export async function exportFile(path, options, { signal, onProgress }) {
  const pieces = [];
  let rows = 0;
  let reply;
  do {
    reply = await step(path, { ...options, cursor: reply?.next_cursor }, signal);
    pieces.push(new Blob([decode(reply.data)]));
    onProgress((rows += reply.rows));
  } while (reply.next_cursor);
  const href = URL.createObjectURL(new Blob(pieces, { type: reply.content_type }));
  Object.assign(document.createElement("a"), { href, download: reply.filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return rows;
}
