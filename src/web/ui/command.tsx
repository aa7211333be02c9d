import {Check, Copy} from 'lucide-preact';
import {useRef, useState} from 'preact/hooks';

import {IconButton} from './actions';

/** Text to copy. */
export function Command({text}: {text: string}) {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState('');
  const copy = async () => {
    if (code.current) getSelection()?.selectAllChildren(code.current);
    // Plain HTTP has no clipboard, and leaves the text selected.
    if (!isSecureContext) return;
    await navigator.clipboard.writeText(text);
    setCopied(text);
  };
  return (
    <div class="command">
      <code class="grow" ref={code}>
        {text}
      </code>
      <IconButton label="Copy" Icon={copied === text ? Check : Copy} onClick={() => void copy()} />
    </div>
  );
}
