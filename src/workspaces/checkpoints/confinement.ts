// Git looks at a file and then opens it. In between, a sandboxed agent could swap it for a link that leads outside.
import { isWithin } from "../../access/policy/paths.ts";

const SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/nix/store", "/run/current-system", "/etc/ld.so.cache"];
const MACOS_SYSTEM = [
  "/usr",
  "/bin",
  "/dev",
  "/System",
  "/Library",
  "/Applications",
  "/opt",
  "/nix",
  "/private/var/db",
];

const below = (...paths: string[]) => paths.map((path) => `(subpath ${JSON.stringify(path)})`).join(" ");

/** Of two rules for a path, the later one holds. */
function seatbeltProfile(folder: string, gitFolder: string, home: string): string {
  return [
    "(version 1) (allow default) (deny file-read-data file-write*)",
    // The data volume, with every home folder, is mounted below /System too.
    `(allow file-read-data (literal "/") ${below(...MACOS_SYSTEM)}) (deny file-read-data ${below("/System/Volumes/Data")})`,
    `(allow file-read-data file-write* (literal "/dev/null") ${below(folder)})`,
    ...(isWithin(folder, home) ? [`(deny file-read-data file-write* ${below(home)})`] : []),
    `(allow file-read-data file-write* ${below(gitFolder)})`,
  ].join("\n");
}

/** The words before a command that let it see only the system's programs, the folder and its store. */
export function confinedTo({ folder, gitFolder }: { folder: string; gitFolder: string }, home: string): string[] {
  if (process.platform === "darwin") return ["/usr/bin/sandbox-exec", "-p", seatbeltProfile(folder, gitFolder, home)];
  return [
    ...["bwrap", "--unshare-all", "--die-with-parent", "--dev", "/dev"],
    ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--bind-try", folder, folder],
    ...(isWithin(folder, home) ? ["--tmpfs", home] : []),
    ...["--bind", gitFolder, gitFolder],
  ];
}
