import "./shell.css";
import { Component, type ReactNode } from "react";
import { Redirect, Route, Switch } from "wouter";
import { useIsConnectionLost } from "../api/events.ts";
import type { PublicConfig } from "../api/viewer.ts";
import { pages } from "../pages/index.tsx";
import { Failed } from "../ui/states.tsx";
import { Navigation } from "./navigation.tsx";

/** Keeps the navigation alive when a page breaks. */
class PageBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  override state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  override render() {
    const { error } = this.state;
    return error ? <Failed error={error} onRetry={() => location.reload()} /> : this.props.children;
  }
}

export function Shell({ config }: { config: PublicConfig }) {
  const isLost = useIsConnectionLost();
  const shown = pages.filter(({ needs }) => !needs || config[needs]);
  return (
    <div className="shell">
      <a className="skip-link" href="#main">
        Skip to the page
      </a>
      <Navigation pages={shown} />
      <main id="main" tabIndex={-1}>
        {isLost && (
          <p className="connection-lost glass" role="status">
            Reconnecting to the gateway…
          </p>
        )}
        <Switch>
          {shown.map(({ path, title, view }) => (
            <Route key={path} path={path} nest>
              <title>{`${title} · Trunkline`}</title>
              <PageBoundary key={path}>{view}</PageBoundary>
            </Route>
          ))}
          <Redirect to="/chat" replace />
        </Switch>
      </main>
    </div>
  );
}
