import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/surfaces.css";
import "./styles/items.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { createRoot } from "react-dom/client";
import { Router } from "wouter";
import { queryClient } from "./api/queries.ts";
import { App } from "./app/app.tsx";
import { applyTheme, savedTheme } from "./app/theme.ts";
import { Toasts } from "./ui/toast.tsx";

// Dialogs lock the page's scrolling with a style element, and look for its nonce under this name.
const nonce = document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce;
Object.assign(globalThis, { __webpack_nonce__: nonce });

applyTheme(savedTheme());

createRoot(document.getElementById("root") as HTMLElement).render(
  <QueryClientProvider client={queryClient}>
    <Router base="/ui">
      <App />
    </Router>
    <Toasts />
  </QueryClientProvider>,
);
