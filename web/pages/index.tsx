import * as icons from "lucide-react";
import type { ReactNode } from "react";
import type { PublicConfig } from "../api/viewer.ts";
import { Deferred } from "../app/deferred.tsx";
import Chat from "./chat/index.tsx";

export interface PageEntry {
  /** Under /ui. Routes and links inside the page are relative to it; `~/ui/chat/…` leads to another page. */
  path: string;
  title: string;
  icon: icons.LucideIcon;
  view: ReactNode;
  /** Hidden unless /api/v1/config says so. */
  needs?: keyof PublicConfig;
}

/** In the order of the navigation. The first is the landing page, and so comes with the app's own script. */
export const pages: PageEntry[] = [
  { path: "/chat", title: "Chat", icon: icons.MessageCircle, view: <Chat /> },
  {
    path: "/command-center",
    title: "Command Center",
    icon: icons.Gauge,
    view: <Deferred load={() => import("./command-center/index.tsx")} />,
  },
  {
    path: "/activity",
    title: "Activity",
    icon: icons.Activity,
    view: <Deferred load={() => import("./activity/index.tsx")} />,
  },
  {
    path: "/second-brain",
    title: "Second Brain",
    icon: icons.Brain,
    view: <Deferred load={() => import("./second-brain/index.tsx")} />,
  },
  {
    path: "/productivity",
    title: "Productivity",
    icon: icons.Kanban,
    view: <Deferred load={() => import("./productivity/index.tsx")} />,
  },
  {
    path: "/content-intel",
    title: "Content Intel",
    icon: icons.BookOpen,
    view: <Deferred load={() => import("./content-intel/index.tsx")} />,
  },
  {
    path: "/scheduler",
    title: "Scheduler",
    icon: icons.CalendarClock,
    view: <Deferred load={() => import("./scheduler/index.tsx")} />,
    needs: "scheduler_enabled",
  },
  {
    path: "/connections",
    title: "Connections",
    icon: icons.Plug,
    view: <Deferred load={() => import("./connections/index.tsx")} />,
  },
  {
    path: "/settings",
    title: "Settings",
    icon: icons.Settings,
    view: <Deferred load={() => import("./settings/index.tsx")} />,
  },
];
