/** What the user's system says: where state belongs, and whether telemetry is unwanted. */

import { builtIn } from "./modules.js";

const fs = builtIn("fs");
const path = builtIn("path");

// Each entry lists variables that are all set during a build or a test run, and not otherwise.
const AUTOMATION = [
  ...["CI", "TF_BUILD", "TEAMCITY_VERSION", "CODEBUILD_BUILD_ARN", "bamboo_planKey"],
  ...["GO_PIPELINE_LABEL", "BUILDER_OUTPUT", "GITHUB_ACTIONS", "GITLAB_CI", "CIRCLECI"],
  ...["BUILDKITE", "TRAVIS", "JENKINS_URL BUILD_ID", "JENKINS_URL BUILD_NUMBER"],
  ...["JENKINS_HOME BUILD_ID", "NODE_TEST_CONTEXT", "JEST_WORKER_ID", "VITEST"],
  ...["PYTEST_VERSION", "PYTEST_CURRENT_TEST"],
];
const CONTAINER_FILES = ["/.dockerenv", "/run/.containerenv"];
const CONTAINER_VARIABLES = [
  ...["KUBERNETES_SERVICE_HOST", "AWS_LAMBDA_FUNCTION_NAME", "ECS_CONTAINER_METADATA_URI_V4"],
  ...["K_SERVICE", "CLOUD_RUN_JOB", "APPTAINER_CONTAINER", "SINGULARITY_CONTAINER"],
];
const SYSTEMS: Record<string, string> = { darwin: "macos", win32: "windows" };

/** Return why the environment turns the client off, if it does. */
export function veto(countCi?: boolean): string | undefined {
  const entries = ["DO_NOT_TRACK", "HUBBUB_TESTING", ...(countCi ? [] : AUTOMATION)];
  const found = entries.find((entry) => entry.split(" ").every(isSet));
  return found && `${found.split(" ")[0]} is set`;
}

/** Return the value of a segment that the SDK fills in. */
export function automaticSegment(name: string): string | undefined {
  if (name === "os") return SYSTEMS[process.platform] ?? process.platform;
  if (name === "environment") return isContainer() ? "container" : "machine";
  return undefined;
}

/** Return the folder of an app's files. Throws an error if the user has no such place. */
export function folderOf(app: string, stateDir?: string): string {
  const given = stateDir?.replace(/^~(?=$|[/\\])/, home);
  // The opt-out of a run that can't read its lock has a name with "~", and no folder of its own.
  const folder = path.resolve(given ?? path.join(stateHome(), "hubbub", app[0] === "~" ? "" : app));
  // Under sudo, files made there would belong to root, and lock their user out.
  if (process.geteuid?.() === 0 && (given === undefined || folder.startsWith(home() + path.sep))) {
    for (let at = folder; at !== path.dirname(at); at = path.dirname(at)) {
      const owner = fs.statSync(at, { throwIfNoEntry: false })?.uid;
      if (owner) throw new Error(`root keeps no state in ${at}, which is another user's`);
    }
  }
  return folder;
}

function stateHome(): string {
  const named = process.env[process.platform === "win32" ? "LOCALAPPDATA" : "XDG_STATE_HOME"];
  if (process.platform !== "darwin" && named && path.isAbsolute(named)) return named;
  const folder = home();
  if (!path.isAbsolute(folder) || !fs.existsSync(folder)) {
    throw new Error("there is no home folder to keep state in; pass stateDir");
  }
  if (process.platform === "darwin") return path.join(folder, "Library", "Application Support");
  return path.join(folder, process.platform === "win32" ? "AppData/Local" : ".local/state");
}

const home = (): string => builtIn("os").homedir();

const isSet = (variable: string): boolean =>
  !["", "0", "false"].includes((process.env[variable] ?? "").trim().toLowerCase());

function isContainer(): boolean {
  // LXC and systemd-nspawn set `container`. So does Flatpak, whose apps are on a person's desktop.
  if (!["", "flatpak"].includes(process.env.container ?? "")) return true;
  const hasVariable = CONTAINER_VARIABLES.some((variable) => process.env[variable]);
  return hasVariable || CONTAINER_FILES.some((file) => fs.existsSync(file));
}
