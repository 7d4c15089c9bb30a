import type { ReactNode } from "react";

interface Titled {
  title?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

function Heading({ as: Title, title, description, actions }: Titled & { as: "h1" | "h2" }) {
  return (
    <header className="heading">
      <div>
        <Title>{title}</Title>
        {description && <p className="muted small">{description}</p>}
      </div>
      {actions && <div className="row">{actions}</div>}
    </header>
  );
}

export function Page({ children, ...heading }: Titled & { title: string }) {
  return (
    <div className="page">
      <Heading as="h1" {...heading} />
      {children}
    </div>
  );
}

export function Card({ className = "", children, ...heading }: Titled & { className?: string }) {
  return (
    <section className={`card ${className}`}>
      {heading.title && <Heading as="h2" {...heading} />}
      {children}
    </section>
  );
}
