import { Plus, Wrench } from "lucide-react";
import { useState } from "react";
import { ApiError, api, withParams } from "../../api/client.ts";
import { useApi } from "../../api/queries.ts";
import { useViewer } from "../../api/viewer.ts";
import { AgentSelect } from "../../ui/agent-select.tsx";
import { Button } from "../../ui/button.tsx";
import { DeleteButton } from "../../ui/delete-button.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Field, Input } from "../../ui/field.tsx";
import { FormDialog } from "../../ui/form-dialog.tsx";
import { Card } from "../../ui/page.tsx";
import { Empty, Loaded } from "../../ui/states.tsx";
import { type AgentChoice, DocumentEditor } from "./documents.tsx";

const PATH = "/api/v1/skills";
const pathOf = (name: string) => `${PATH}/${encodeURIComponent(name)}`;

export function Skills({ agent, onAgent }: AgentChoice) {
  const { trusted } = useViewer();
  const [opened, setOpened] = useState<string>();
  const [isAdding, setAdding] = useState(false);
  const query = useApi<{ skills: { name: string; description: string }[] }>(PATH, { agent });

  async function add({ name = "", description }: Record<string, string>): Promise<void> {
    const content = `---\nname: ${JSON.stringify(name)}\ndescription: ${JSON.stringify(description)}\n---\n\n`;
    await api.put(withParams(pathOf(name), { agent }), { content }).catch((error) => {
      throw error instanceof ApiError && error.status === 409
        ? new Error(`There is already a skill "${name}".`)
        : error;
    });
    setOpened(name);
  }

  return (
    <>
      <div className="heading">
        <div className="row">
          <AgentSelect aria-label="Agent" value={agent} onChange={(event) => onAgent(event.target.value)} />
        </div>
        {trusted && (
          <Button variant="primary" icon={Plus} onClick={() => setAdding(true)}>
            New skill
          </Button>
        )}
      </div>
      <Loaded query={query}>
        {({ skills }) =>
          skills.length === 0 ? (
            <Empty icon={Wrench} title="No skills yet">
              A skill is a set of steps that the agent fetches when it needs them. Write one here, or install one with{" "}
              <code>trunkline skill add</code>.
            </Empty>
          ) : (
            <div className="grid">
              {skills.map(({ name, description }) => (
                <Card key={name}>
                  <div className="title-row">
                    <button type="button" className="title-button" onClick={() => setOpened(name)}>
                      {name}
                    </button>
                    {trusted && (
                      <DeleteButton
                        name={name}
                        remove={() => api.delete(withParams(pathOf(name), { agent }))}
                        refreshes={[PATH]}
                      >
                        Its whole folder is deleted.
                      </DeleteButton>
                    )}
                  </div>
                  <p className="excerpt">{description}</p>
                </Card>
              ))}
            </div>
          )
        }
      </Loaded>
      {isAdding && (
        <FormDialog title="New skill" verb="Create" submit={add} refreshes={[PATH]} onClose={() => setAdding(false)}>
          <Field label="Name" hint="Letters, digits, - and _. It is also the skill's command.">
            <Input name="name" required />
          </Field>
          <Field label="When to use it">
            <Input name="description" required />
          </Field>
        </FormDialog>
      )}
      {opened && !isAdding && (
        <Dialog wide title={opened} onClose={() => setOpened(undefined)}>
          <DocumentEditor path={pathOf(opened)} params={{ agent }} />
        </Dialog>
      )}
    </>
  );
}
