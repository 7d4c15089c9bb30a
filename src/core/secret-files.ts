/** Names of files and folders that hold a workspace's secrets, as gitignore-style globs without a slash. */
export const SECRET_GLOBS = [
  ".env",
  ".env.*",
  "*.env",
  ".envrc",
  ".dev.vars",
  "*.pem",
  "*.key",
  "*.p12",
  "*.pfx",
  "*.jks",
  "*.keystore",
  "*.kdbx",
  "*.tfstate",
  "*.tfvars",
  "id_rsa*",
  "id_dsa*",
  "id_ecdsa*",
  "id_ed25519*",
  "secrets.json",
  "secrets.yaml",
  "secrets.yml",
  "credentials.json",
  ".credentials.json",
  ".git-credentials",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".pgpass",
  ".ssh",
  ".aws",
  ".gnupg",
  ".kube",
];

const TEMPLATE = /^\.env\.(example|sample|template|dist)$/i;
const SECRET_NAME = new RegExp(
  `^(${SECRET_GLOBS.map((glob) => glob.replaceAll(".", "\\.").replaceAll("*", ".*")).join("|")})$`,
  "is",
);

/** Whether any part of a path, given relative to its workspace, names a secret. Letter case is ignored, as macOS ignores it. */
export function isSecretPath(relativePath: string): boolean {
  return relativePath.split("/").some((part) => SECRET_NAME.test(part) && !TEMPLATE.test(part));
}
