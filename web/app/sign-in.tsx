import "./sign-in.css";
import { type FormEvent, useState } from "react";
import { api } from "../api/client.ts";
import { CONFIG_PATH, useAction } from "../api/queries.ts";
import { Notice } from "../ui/badge.tsx";
import { Button } from "../ui/button.tsx";
import { Field, Input } from "../ui/field.tsx";

const submitting = (act: () => void) => (event: FormEvent) => {
  event.preventDefault();
  act();
};

function NameForm({ onSent }: { onSent(user: string): void }) {
  const [user, setUser] = useState("");
  const sending = useAction(() => api.post("/api/v1/auth/codes", { user }), { onSuccess: () => onSent(user) });
  return (
    <form className="stack" onSubmit={submitting(sending.mutate)}>
      <Field label="User name" hint="We send a code to your chat app.">
        <Input
          autoFocus
          required
          autoComplete="username"
          autoCapitalize="none"
          value={user}
          onChange={(event) => setUser(event.target.value)}
        />
      </Field>
      <Button type="submit" variant="primary" busy={sending.isPending}>
        Send me a code
      </Button>
    </form>
  );
}

function CodeForm({ user, onBack }: { user: string; onBack(): void }) {
  const [code, setCode] = useState("");
  const checking = useAction(() => api.post("/api/v1/auth/codes/verify", { user, code }), {
    refreshes: [CONFIG_PATH],
    onError: () => setCode(""),
  });
  return (
    <form className="stack" onSubmit={submitting(checking.mutate)}>
      <Field
        label="Six-digit code"
        hint={`If ${user} has a chat here, the code is on its way.`}
        error={checking.error?.message}
      >
        <Input
          className="sign-in-code"
          autoFocus
          required
          autoComplete="one-time-code"
          inputMode="numeric"
          pattern="\d{6}"
          value={code}
          onChange={(event) => setCode(event.target.value.replace(/\D/g, "").slice(0, 6))}
        />
      </Field>
      <Button type="submit" variant="primary" busy={checking.isPending}>
        Sign in
      </Button>
      <Button variant="ghost" onClick={onBack}>
        Start again
      </Button>
    </form>
  );
}

export function SignIn() {
  const [user, setUser] = useState<string>();
  const isLinkStale = new URLSearchParams(location.search).has("stale");
  return (
    <main className="sign-in">
      <div className="card glass">
        <img src="/ui/icon.svg" alt="" />
        <h1>Sign in to Trunkline</h1>
        {isLinkStale && <Notice tone="warn">That sign-in link has been used or has expired.</Notice>}
        {user ? <CodeForm user={user} onBack={() => setUser(undefined)} /> : <NameForm onSent={setUser} />}
        <p className="muted small">
          Or run <code>trunkline login</code> on the gateway's machine, and open the link that it prints.
        </p>
      </div>
    </main>
  );
}
