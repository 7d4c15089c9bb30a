/**
 * Runs on the server, with the package on standard input and `restart` or `install` as its argument. Each release gets a
 * folder of its own, and only the `current` link says which one is in use, so going back is one rename.
 */
export const DEPLOY_SCRIPT = `
set -eu
root="$HOME/.local/share/trunkline"
database="$(printenv TRUNKLINE_HOME || echo "$HOME/.trunkline")/trunkline.db"
mkdir -p "$root/releases"
previous=$(readlink "$root/current" || true)
release=$(mktemp -d "$root/releases/$(date -u +%Y%m%d%H%M%S)-XXXX")
trap '[ "$(readlink "$root/current")" = "$release" ] || rm -rf "$release"' EXIT

trunkline() { node "$root/current/dist/trunkline.js" "$@"; }
use() { ln -sfn "$1" "$root/current"; }
manager=
if systemctl --user is-enabled trunkline >/dev/null 2>&1; then manager="systemctl --user"
elif systemctl is-enabled trunkline >/dev/null 2>&1; then manager="systemctl"
fi
stop() { if [ -n "$manager" ]; then $manager stop trunkline; else node "$1/dist/trunkline.js" daemon stop; fi; }
start() { if [ -n "$manager" ]; then $manager start trunkline; else trunkline daemon start --detach; fi; }
healthy() {
  for attempt in 1 2 3 4 5 6 7 8 9 10; do
    sleep 1
    # Twice, so that one that dies just after starting does not pass.
    if trunkline daemon status >/dev/null 2>&1 && sleep 1 && trunkline daemon status >/dev/null 2>&1; then return 0; fi
  done
  return 1
}

command -v node >/dev/null || { echo "node is not on the PATH of a login shell there. Install Node 20.19 or newer." >&2; exit 1; }
tar -xzmf - -C "$release"
touch "$release/.deployed"
echo "Installing dependencies"
if [ -n "$previous" ]; then cp -R "$previous/node_modules" "$release/"; fi
(cd "$release" && npm install --omit=dev --no-audit --no-fund --loglevel=error)
node "$release/dist/trunkline.js" config check

if [ "$1" != restart ]; then
  use "$release"
  echo "Installed in $root/current. It takes over at the next restart."
  exit 0
fi

if [ -n "$previous" ]; then stop "$previous"; else stop "$release"; fi
use "$release"
if start && healthy; then
  for old in "$root"/releases/*; do
    [ "$old" = "$release" ] || [ "$old" = "$previous" ] || rm -rf "$old"
  done
  echo "Deployed, and healthy."
  exit 0
fi

[ -n "$previous" ] || { echo "It did not start, and there is no earlier release to go back to." >&2; exit 1; }
stop "$previous" || true
if [ "$database.before-upgrade" -nt "$release/.deployed" ]; then
  for suffix in "" -wal -shm; do
    if [ -e "$database$suffix" ]; then mv "$database$suffix" "$database.rolled-back$suffix"; fi
  done
  cp -p "$database.before-upgrade" "$database"
fi
use "$previous"
if start && healthy; then echo "The new release did not become healthy. Rolled back: the previous one is running." >&2
else echo "The new release did not become healthy, and after rolling back the previous one did not either." >&2
fi
exit 1
`;
