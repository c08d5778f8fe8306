// Bundles the package into dist/, and the tests into build/. One file loads much faster than many.
//
//     node build.js [FOLDER]    writes both under FOLDER, and not here

import { readdirSync } from "node:fs";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const here = fileURLToPath(new URL(".", import.meta.url));
const target = resolve(process.argv[2] ?? here);
const common = { absWorkingDir: here, bundle: true, format: "esm", target: "es2022" };

for (const platform of ["node", "browser"]) {
  const [entry, outfile] = [`src/${platform}/index.ts`, `${target}/dist/${platform}.js`];
  buildSync({ ...common, platform, entryPoints: [entry], outfile });
}

const programs = readdirSync(`${here}/test`).filter((name) => /\.(test|main)\.ts$/.test(name));
const entryPoints = programs.map((name) => `test/${name}`);
buildSync({ ...common, platform: "node", entryPoints, outdir: `${target}/build` });
