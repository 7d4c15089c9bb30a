import { Mic, Square } from "lucide-react";
import { useEffect, useState } from "react";
import { useAction } from "../../api/queries.ts";
import { IconButton } from "../../ui/button.tsx";
import { toast } from "../../ui/toast.tsx";

function release({ stream }: MediaRecorder): void {
  for (const track of stream.getTracks()) track.stop();
}

/** The words go into the composer, to be checked before an agent acts on them. */
export function VoiceButton({
  transcribe,
  onHeard,
}: {
  transcribe(recording: File): Promise<string>;
  onHeard(text: string): void;
}) {
  const [recorder, setRecorder] = useState<MediaRecorder>();
  const hearing = useAction(transcribe, { onSuccess: onHeard });
  useEffect(() => () => recorder && release(recorder), [recorder]);

  async function start() {
    try {
      const started = new MediaRecorder(await navigator.mediaDevices.getUserMedia({ audio: true }));
      started.start();
      setRecorder(started);
    } catch {
      toast.error("The microphone is not available. The browser needs your permission, and HTTPS or localhost.");
    }
  }

  function finish(running: MediaRecorder) {
    running.ondataavailable = ({ data }) => {
      // Transcribers go by the name's ending.
      const format = /mp4|ogg/.exec(data.type)?.[0] ?? "webm";
      hearing.mutate(new File([data], `voice.${format}`));
    };
    running.stop();
    setRecorder(undefined);
  }

  if (recorder)
    return (
      <IconButton className="recording" icon={Square} label="Finish the voice note" onClick={() => finish(recorder)} />
    );
  return <IconButton icon={Mic} label="Record a voice note" busy={hearing.isPending} onClick={start} />;
}
