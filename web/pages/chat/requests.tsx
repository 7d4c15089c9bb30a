import { CircleHelp, ShieldQuestion } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { api } from "../../api/client.ts";
import { useRefreshOn } from "../../api/events.ts";
import { useAction, useApi } from "../../api/queries.ts";
import { Button } from "../../ui/button.tsx";
import { Input } from "../../ui/field.tsx";
import { Markdown } from "../../ui/markdown.tsx";
import type { OpenRequests } from "./types.ts";

const PATH = "/api/v1/approvals";

export function useOpenRequests(): OpenRequests {
  useRefreshOn([PATH], ["approval", "question", "answered", "finished"]);
  return useApi<OpenRequests>(PATH, undefined, { staleTime: 0 }).data ?? { approvals: [], questions: [] };
}

/** Marks that hide or reorder text would make a command look like another. */
const revealed = (text: string) => text.replace(/\p{Cf}/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);

interface RequestProps<Kind extends keyof OpenRequests> {
  request: OpenRequests[Kind][number];
  /** It ends the heading. */
  link: ReactNode;
}

function Approval({ request, link }: RequestProps<"approvals">) {
  const { id, agent, tool, summary, preview, reason, rules, may_answer } = request;
  const deciding = useAction((decision: string) => api.post(`${PATH}/${id}`, { decision }), { refreshes: [PATH] });
  const choice = (decision: string) => ({ disabled: deciding.isPending, onClick: () => deciding.mutate(decision) });
  return (
    <section className="card request" aria-label="Approval" data-tone="warn">
      <h2>
        <ShieldQuestion /> {agent} asks to use {tool} {link}
      </h2>
      <pre>{revealed(summary)}</pre>
      {preview && <pre>{revealed(preview)}</pre>}
      <p className="muted small">
        {reason}{" "}
        {rules.length > 0 && (
          <>
            “Always allow” saves: <code>{rules.join(", ")}</code>
          </>
        )}
      </p>
      {may_answer ? (
        <div className="row decisions">
          <Button variant="primary" {...choice("allow")}>
            Allow once
          </Button>
          <Button {...choice("turn")}>Allow for this task</Button>
          {rules.length > 0 && <Button {...choice("always")}>Always allow</Button>}
          <Button variant="danger" {...choice("deny")}>
            Deny
          </Button>
        </div>
      ) : (
        <p>Waiting for an owner to decide.</p>
      )}
    </section>
  );
}

function Question({ request, link }: RequestProps<"questions">) {
  const { id, agent, text, options, may_answer } = request;
  const [typed, setTyped] = useState("");
  const answering = useAction((answer: string) => api.post(`/api/v1/questions/${id}`, { answer }), {
    refreshes: [PATH],
  });
  const disabled = !may_answer || answering.isPending;
  return (
    <section className="card request" aria-label="Question" data-tone="info">
      <h2>
        <CircleHelp /> {agent} has a question {link}
      </h2>
      <Markdown text={text} />
      <div className="row">
        {options.map((option, index) => (
          <Button key={option} disabled={disabled} onClick={() => answering.mutate(`#${index + 1}`)}>
            {option}
          </Button>
        ))}
      </div>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault();
          answering.mutate(typed);
        }}
      >
        <Input
          className="grow"
          aria-label="Your own answer"
          placeholder="Your own answer"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
        <Button type="submit" disabled={disabled || !typed.trim()}>
          Answer
        </Button>
      </form>
    </section>
  );
}

/** Shown elsewhere than in its conversation, a request links to that. */
export function Requests({ sessionId, isElsewhere }: { sessionId: string; isElsewhere?: boolean }) {
  const link = isElsewhere && <Link href={`~/ui/chat/${encodeURIComponent(sessionId)}`}>See why</Link>;
  const { approvals, questions } = useOpenRequests();
  const isHere = ({ session_id }: { session_id: string }) => session_id === sessionId;
  return (
    <>
      {approvals.filter(isHere).map((request) => (
        <Approval key={request.id} request={request} link={link} />
      ))}
      {questions.filter(isHere).map((request) => (
        <Question key={request.id} request={request} link={link} />
      ))}
    </>
  );
}
