/** One Ctrl-C arrives twice under npm: from the terminal, and passed on. */
const SAME_SIGNAL_MS = 300;

/** The first request to stop is met gracefully, and any further one at once. */
export function onStopSignals({ first, again }: { first(): void; again(): void }): void {
  let firstAtMs: number | undefined;
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(signal, () => {
      if (firstAtMs === undefined) {
        firstAtMs = Date.now();
        first();
      } else if (Date.now() - firstAtMs > SAME_SIGNAL_MS) {
        again();
      }
    });
  }
}
