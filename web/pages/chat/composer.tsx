import "./composer.css";
import { ArrowUp, CornerDownRight, File, LoaderCircle, Paperclip, Square, X } from "lucide-react";
import {
  type ClipboardEvent,
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import { Button, IconButton } from "../../ui/button.tsx";
import { toast } from "../../ui/toast.tsx";
import { useTypeahead } from "./typeahead.tsx";
import type { Uploads } from "./use-uploads.ts";
import { VoiceButton } from "./voice-button.tsx";

/** Longer ones could overflow the browser's storage. */
const MAX_SAVED_DRAFT_CHARS = 100_000;

/** Outlasts a reload and a visit to another conversation. */
function useDraft(key: string) {
  const [text, setText] = useState(() => sessionStorage.getItem(key) ?? "");
  useEffect(() => {
    if (text && text.length <= MAX_SAVED_DRAFT_CHARS) sessionStorage.setItem(key, text);
    else sessionStorage.removeItem(key);
  }, [key, text]);
  return [text, setText] as const;
}

function Attached({ uploads }: { uploads: Uploads }) {
  return uploads.files.map(({ key, name, stored }) => (
    <span key={key} className="attached">
      {!stored && <LoaderCircle className="spin" aria-label="Uploading" />}
      {stored && (stored.image_type ? <img src={stored.url} alt="" /> : <File />)}
      <span className="truncate">{name}</span>
      <IconButton icon={X} label={`Remove ${name}`} small onClick={() => uploads.remove(key)} />
    </span>
  ));
}

interface ComposerProps {
  draftKey: string;
  agent?: string;
  uploads: Uploads;
  onSend(text: string, attachments?: string[]): Promise<void>;
  /** Given while a turn runs. */
  onStop?(): void;
  children: ReactNode;
}

export function Composer({ draftKey, agent, uploads, onSend, onStop, children }: ComposerProps) {
  const [text, setText] = useDraft(draftKey);
  const [isSending, setSending] = useState(false);
  const [isScrolled, setScrolled] = useState(false);
  const typeahead = useTypeahead(text, setText);
  const field = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const { files } = uploads;
  const hasContent = text.trim() !== "" || files.length > 0;
  const canSend = hasContent && !isSending && files.every(({ stored }) => stored);

  // On a phone, focus would raise the keyboard over the conversation.
  useEffect(() => {
    if (!matchMedia("(pointer: coarse)").matches) field.current?.focus();
  }, []);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the text decides the height
  useLayoutEffect(() => {
    const element = field.current as HTMLElement;
    element.style.height = "0";
    element.style.height = `${element.scrollHeight}px`;
  }, [text]);

  async function send(prefix = "") {
    if (!canSend) return;
    setText("");
    setSending(true);
    field.current?.focus();
    try {
      await onSend(
        prefix + text,
        files.flatMap(({ stored }) => stored?.id ?? []),
      );
      uploads.remove(...files.map(({ key }) => key));
    } catch (error) {
      setText((since) => [text, since].filter(Boolean).join("\n"));
      toast.error(error);
    }
    setSending(false);
  }

  function onKeyDown(event: KeyboardEvent) {
    // While an input method composes, Enter only confirms a word. Safari says so through the key code.
    if (event.nativeEvent.isComposing || event.keyCode === 229) return;
    if (typeahead.handleKey(event)) return event.preventDefault();
    if (event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    void send();
  }

  function onPaste(event: ClipboardEvent) {
    // Office programs put a picture of the copied text beside it.
    const { files: pasted, types } = event.clipboardData;
    if (pasted.length === 0 || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    uploads.add(pasted);
  }

  return (
    <div className="composer">
      {typeahead.list}
      {files.length > 0 && (
        <div className="row">
          <Attached uploads={uploads} />
        </div>
      )}
      <div className="composer-field">
        {typeahead.knownWord && !isScrolled && <mark aria-hidden>{typeahead.knownWord}</mark>}
        <textarea
          ref={field}
          aria-label="Message"
          placeholder={onStop ? "Queue or steer" : `Message ${agent ?? "an agent"}`}
          enterKeyHint="send"
          value={text}
          onChange={(event) => setText(event.target.value)}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
          onScroll={(event) => setScrolled(event.currentTarget.scrollTop > 0)}
          {...typeahead.fieldProps}
        />
      </div>
      {children}
      <div className="composer-actions">
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            uploads.add(target.files ?? []);
            target.value = "";
          }}
        />
        <IconButton icon={Paperclip} label="Attach files" onClick={() => chooser.current?.click()} />
        <VoiceButton
          transcribe={uploads.transcribe}
          onHeard={(heard) => setText((typed) => `${typed} ${heard}`.trim())}
        />
        {onStop && hasContent && files.length === 0 && (
          <Button
            className="steer"
            small
            icon={CornerDownRight}
            title="Redirect the running turn"
            onClick={() => send("/steer ")}
          >
            Steer
          </Button>
        )}
        {onStop && <IconButton className="round" variant={undefined} icon={Square} label="Stop" onClick={onStop} />}
        {(!onStop || hasContent) && (
          <IconButton
            className="round"
            variant="primary"
            icon={ArrowUp}
            label="Send"
            disabled={!canSend}
            onClick={() => send()}
          />
        )}
      </div>
    </div>
  );
}
