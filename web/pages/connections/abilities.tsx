import { Link } from "wouter";
import { Card } from "../../ui/page.tsx";
import type { Connections } from "./bots.tsx";
import { Connection } from "./connection.tsx";

export function Abilities({ skills, tools }: Pick<Connections, "skills" | "tools">) {
  const counts = skills.filter(({ count }) => count > 0).map(({ agent, count }) => `${count} for ${agent}`);
  const link = <Link href="~/ui/second-brain/skills">{counts.join(", ") || "Add one"}</Link>;
  return (
    <Card title="Skills and tools">
      <ul className="list">
        <Connection title="Skills" detail={link} state={counts.length > 0 ? "ready" : "none"} />
        <Connection title="Gateway tools" detail={tools.join(", ")} state="ready" />
      </ul>
    </Card>
  );
}
