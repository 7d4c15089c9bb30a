/** An error as the Bot API reports it. */
export class Refusal extends Error {
  readonly status: number;
  readonly parameters?: object;

  constructor(status: number, description: string, parameters?: object) {
    super(description);
    this.status = status;
    this.parameters = parameters;
  }
}

export function badRequest(description: string, parameters?: object): Refusal {
  return new Refusal(400, `Bad Request: ${description}`, parameters);
}
