// Git looks at a file and then opens it. In between, a sandboxed agent could swap it for a link that leads outside.
import { isWithin } from "../../access/policy/paths.ts";

const SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/nix/store", "/run/current-system", "/etc/ld.so.cache"];

/** The words before a command that let it see only the system's programs, the folder and its store. */
export function confinedTo({ folder, gitFolder }: { folder: string; gitFolder: string }, home: string): string[] {
  return [
    ...["bwrap", "--unshare-all", "--die-with-parent", "--dev", "/dev"],
    ...SYSTEM.flatMap((path) => ["--ro-bind-try", path, path]),
    ...["--bind-try", folder, folder],
    ...(isWithin(folder, home) ? ["--tmpfs", home] : []),
    ...["--bind", gitFolder, gitFolder],
  ];
}
