// Makes a report with irtool, and opens it in Chromium.

import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "irtool-report-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
let reports = 0;

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  if (!executablePath) throw new Error("install chromium, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Runs irtool, and gives the address of its report.
 * @param {string[]} args
 * @param {{input?: string, status?: number}} expected Its standard input and exit status.
 */
export function report(args, { input = "", status = 0 } = {}) {
  const path = join(folder, `${reports++}.html`);
  const run = spawnSync(process.env.IRTOOL, [`-report=${path}`, "-disable-output", ...args], { input });
  if (run.status !== status) throw new Error(`irtool ended with ${run.status}: ${run.error ?? run.stderr}`);
  return pathToFileURL(path).href;
}
