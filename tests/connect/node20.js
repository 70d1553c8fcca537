// The conformance suite imports fs.globSync, new in Node 22, for a command that we do not run.
import fs from "node:fs";
import { register } from "node:module";

const script = (code) => `data:text/javascript,${encodeURIComponent(code)}`;
const withGlob = script(`export * from "node:fs"; export const globSync = undefined;`);

if (!fs.globSync) {
  register(
    script(`export const resolve = (name, context, next) =>
      next(name === "fs" && context.parentURL.includes("/conformance/") ? ${JSON.stringify(withGlob)} : name);`),
  );
}
