import {
  MutationCache,
  type Query,
  QueryCache,
  QueryClient,
  type UseQueryOptions,
  useMutation,
  useQuery,
} from "@tanstack/react-query";
import { toast } from "../ui/toast.tsx";
import { ApiError, api, type Params } from "./client.ts";

export const CONFIG_PATH = "/api/v1/config";

/** The config says who is signed in, so asking again leads to the sign-in page. */
function noticeSignOut(error: Error): void {
  if (error instanceof ApiError && error.status === 401) void refresh(CONFIG_PATH);
}

const isWorthRetrying = (error: Error) => error instanceof ApiError && error.status === 0;

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({ onError: noticeSignOut }),
  defaultOptions: {
    // A gateway on this machine answers even when the browser is offline.
    queries: { networkMode: "always", staleTime: 5000, retry: (count, error) => count < 2 && isWorthRetrying(error) },
    mutations: { networkMode: "always" },
  },
});

/** Fetches again every query whose path starts with one of these. The empty path stands for all. */
export async function refresh(...paths: string[]): Promise<void> {
  const predicate = ({ queryKey: [key] }: Query) => paths.some((path) => String(key).startsWith(path));
  // A first fetch that is under way is joined rather than begun again, and may have read before the change.
  const fetching = queryClient.getQueryCache().findAll({ predicate, fetchStatus: "fetching" });
  const joined = fetching.filter(({ state }) => state.data === undefined);
  await queryClient.invalidateQueries({ predicate });
  await queryClient.invalidateQueries({ predicate: (query) => joined.includes(query) });
}

/** A cached GET, keyed by `[path, params]`. */
export function useApi<Result>(
  path: string,
  params?: Params,
  options?: Omit<UseQueryOptions<Result>, "queryKey" | "queryFn">,
) {
  return useQuery({ queryKey: [path, params], queryFn: () => api.get<Result>(path, params), ...options });
}

interface ActionOptions<Result, Input> {
  /** The paths whose data it changes. */
  refreshes?: string[];
  /** A toast for success. */
  done?: string;
  onSuccess?(result: Result, input: Input): void;
  /** In place of a toast with the error. */
  onError?(error: Error, input: Input): void;
}

/** A change. It stays pending until the paths in `refreshes` have been fetched again. */
export function useAction<Result, Input = void>(
  run: (input: Input) => Promise<Result>,
  { refreshes = [], done, onSuccess, onError = (error) => toast.error(error) }: ActionOptions<Result, Input> = {},
) {
  return useMutation({
    mutationFn: run,
    onSuccess(result, input) {
      if (done) toast(done);
      onSuccess?.(result, input);
    },
    onError,
    onSettled: () => refresh(...refreshes),
  });
}
