import * as icons from "lucide-react";
import { type ComponentType, lazy } from "react";
import type { PublicConfig } from "../api/viewer.ts";

export interface PageEntry {
  /** Under /ui. Routes and links inside the page are relative to it; `~/ui/chat/…` leads to another page. */
  path: string;
  title: string;
  icon: icons.LucideIcon;
  View: ComponentType;
  ownerOnly?: boolean;
  /** Hidden unless /api/v1/config says so. */
  needs?: keyof PublicConfig;
}

/** In the order of the navigation. The first is the landing page. */
export const pages: PageEntry[] = [
  { path: "/chat", title: "Chat", icon: icons.MessageCircle, View: lazy(() => import("./chat/index.tsx")) },
  {
    path: "/command-center",
    title: "Command Center",
    icon: icons.Gauge,
    View: lazy(() => import("./command-center/index.tsx")),
  },
  { path: "/activity", title: "Activity", icon: icons.Activity, View: lazy(() => import("./activity/index.tsx")) },
  {
    path: "/second-brain",
    title: "Second Brain",
    icon: icons.Brain,
    View: lazy(() => import("./second-brain/index.tsx")),
  },
  {
    path: "/productivity",
    title: "Productivity",
    icon: icons.Kanban,
    View: lazy(() => import("./productivity/index.tsx")),
  },
  {
    path: "/content-intel",
    title: "Content Intel",
    icon: icons.BookOpen,
    View: lazy(() => import("./content-intel/index.tsx")),
  },
  {
    path: "/scheduler",
    title: "Scheduler",
    icon: icons.CalendarClock,
    View: lazy(() => import("./scheduler/index.tsx")),
    needs: "scheduler_enabled",
  },
  { path: "/connections", title: "Connections", icon: icons.Plug, View: lazy(() => import("./connections/index.tsx")) },
  { path: "/settings", title: "Settings", icon: icons.Settings, View: lazy(() => import("./settings/index.tsx")) },
];
