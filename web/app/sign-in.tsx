import { Empty } from "../ui/states.tsx";

export function SignIn() {
  return (
    <main>
      <Empty title="Sign in">
        Run <code>trunkline login</code> on the gateway's machine, and open the link.
      </Empty>
    </main>
  );
}
