import { CircleUserRound, LogOut, Menu } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { api } from "../api/client.ts";
import { CONFIG_PATH, useAction } from "../api/queries.ts";
import { useViewer } from "../api/viewer.ts";
import type { PageEntry } from "../pages/index.tsx";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, Select } from "../ui/field.tsx";
import { applyTheme, savedTheme, THEMES, type Theme } from "./theme.ts";

const THEME_NAMES: Record<Theme, string> = { system: "As the system", light: "Light", dark: "Dark" };

function PageLinks({ pages, onPick }: { pages: PageEntry[]; onPick?(): void }) {
  const [location] = useLocation();
  return pages.map(({ path, title, icon: Icon }) => (
    <Link
      key={path}
      to={path}
      className="nav-item"
      aria-current={`${location}/`.startsWith(`${path}/`) ? "page" : undefined}
      onClick={onPick}
    >
      <Icon />
      <span>{title}</span>
    </Link>
  ));
}

/** The editors' drafts outlive a login that merely expires. Signing out is for leaving nothing at this browser. */
function forgetDrafts(): void {
  for (const key of Object.keys(localStorage)) if (key.startsWith("draft:")) localStorage.removeItem(key);
}

/** A rail on a wide screen. On a phone, a bar with the first pages, and the rest under "More". */
export function Navigation({ pages }: { pages: PageEntry[] }) {
  const { user, role } = useViewer();
  const [isOpen, setOpen] = useState(false);
  const signOut = useAction(() => api.post("/api/v1/auth/logout"), {
    refreshes: [CONFIG_PATH],
    onSuccess: forgetDrafts,
  });
  const close = () => setOpen(false);
  return (
    <nav className="nav glass" aria-label="Pages">
      <img className="nav-logo wide-only" src="/ui/icon.svg" alt="Trunkline" />
      <PageLinks pages={pages} />
      <button type="button" className="nav-item nav-account" onClick={() => setOpen(true)}>
        <CircleUserRound className="wide-only" />
        <span className="wide-only">Account</span>
        <Menu className="phone-only" />
        <span className="phone-only">More</span>
      </button>
      <Dialog
        open={isOpen}
        onClose={close}
        title={user.replace(/^local:/, "")}
        description={`Signed in with the ${role} role.`}
      >
        <div className="nav-more phone-only">
          <PageLinks pages={pages} onPick={close} />
        </div>
        <Field label="Theme">
          <Select defaultValue={savedTheme()} onChange={(event) => applyTheme(event.target.value as Theme)}>
            {THEMES.map((theme) => (
              <option key={theme} value={theme}>
                {THEME_NAMES[theme]}
              </option>
            ))}
          </Select>
        </Field>
        <Button icon={LogOut} busy={signOut.isPending} onClick={() => signOut.mutate()}>
          Sign out
        </Button>
      </Dialog>
    </nav>
  );
}
