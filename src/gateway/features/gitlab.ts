import { z } from "zod";
import { UserError } from "../../core/errors.ts";
import type { LiveTurn } from "../../sessions/run/live-turn.ts";
import { defineTool } from "../../tools/toolbox.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

const page = z.int().positive().default(1);

export function gitlabFeature({ config }: Services): Feature {
  async function readerFor({ turn }: LiveTurn) {
    const { gitlab } = config.current.channels;
    const { source, address } = turn.origin;
    // A job or webhook that only delivers to GitLab gains no view of the project by that.
    if (!gitlab?.enabled || source !== "gitlab" || !address) {
      throw new UserError("forbidden", "This tool works only in a turn that came from GitLab.");
    }
    const { ProjectReader } = await import("../../channels/gitlab/project-reader.ts");
    return new ProjectReader(gitlab, address);
  }

  const reading = { writes: false, isOffered: () => config.current.channels.gitlab?.enabled === true };
  return {
    tools: [
      defineTool({
        ...reading,
        name: "gitlab_diff",
        description: "The diff of this GitLab merge request or commit.",
        input: z.object({ page }),
        run: async (input, live) => (await readerFor(live)).diff(input.page),
      }),
      defineTool({
        ...reading,
        name: "gitlab_file",
        description: "A file of this GitLab project, at the merge request's head or else the default branch.",
        input: z.object({ path: z.string().min(1), page }),
        run: async (input, live) => (await readerFor(live)).file(input.path, input.page),
      }),
      defineTool({
        ...reading,
        name: "gitlab_discussions",
        description: "The description and comments of this GitLab issue or merge request.",
        input: z.object({ page }),
        run: async (input, live) => (await readerFor(live)).discussions(input.page),
      }),
      defineTool({
        ...reading,
        name: "gitlab_job_log",
        description: "The log of a CI job in this GitLab project. Page 1 is its end.",
        input: z.object({ job: z.int().positive(), page }),
        run: async (input, live) => (await readerFor(live)).jobLog(input.job, input.page),
      }),
    ],
  };
}
