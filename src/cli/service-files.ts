// The text of a systemd unit and of a launchd property list.
export interface Service {
  /** The program and its arguments. */
  command: string[];
  env: Record<string, string>;
  /** For what the gateway prints before its own log is open. */
  errorLog: string;
}

export const SERVICE_NAME = "trunkline";
export const LAUNCHD_LABEL = "dev.trunkline.gateway";

/** In systemd `%` begins a specifier everywhere, and `$` a variable in command lines. */
function unitWord(text: string): string {
  return `"${text.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n").replaceAll("%", "%%")}"`;
}

export function systemdUnit({ command, env }: Service, { systemWide }: { systemWide: boolean }): string {
  const lines = [
    "[Unit]",
    "Description=Trunkline gateway",
    ...(systemWide ? ["Wants=network-online.target", "After=network-online.target"] : []),
    "",
    "[Service]",
    `ExecStart=${command.map((word) => unitWord(word.replaceAll("$", "$$$$"))).join(" ")}`,
    ...Object.entries(env).map(([name, value]) => `Environment=${unitWord(`${name}=${value}`)}`),
    "Restart=on-failure",
    "RestartSec=5",
    "# The gateway is told first, and stops its agents in order.",
    "KillMode=mixed",
    "TimeoutStopSec=60",
    "",
    "[Install]",
    `WantedBy=${systemWide ? "multi-user" : "default"}.target`,
  ];
  return `${lines.join("\n")}\n`;
}

export function launchdPlist({ command, env, errorLog }: Service): string {
  const string = (text: string) => `<string>${text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)}</string>`;
  const variables = Object.entries(env).map(([name, value]) => `<key>${name}</key>${string(value)}`);
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(LAUNCHD_LABEL)}
  <key>ProgramArguments</key><array>${command.map(string).join("")}</array>
  <key>EnvironmentVariables</key><dict>${variables.join("")}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>60</integer>
  <key>StandardErrorPath</key>${string(errorLog)}
</dict>
</plist>
`;
}
