import Anser from 'anser';

/* eslint-disable no-control-regex -- terminals' sequences start with ESC */
const toColumnOne = /^.*\x1b\[[01]?G(?=.)/s;
const notColour = /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)?|\x1b\[[0-?]*[ -/]*[@-ln-~]|\x1b\(B|[\x00-\x08\x0b-\x1a]/g;
/* eslint-enable no-control-regex */

function paletteColour(index: number): string {
  const grey = 8 + (index - 232) * 10;
  if (index >= 232) return `rgb(${grey},${grey},${grey})`;
  const levels = [36, 6, 1].map((unit) => Math.floor((index - 16) / unit) % 6);
  return `rgb(${levels.map((level) => (level === 0 ? 0 : 55 + level * 40)).join()})`;
}

/** The sixteen named colours are the style sheet's. */
function colourOf(name: string | null, exact: string | null): string | undefined {
  if (!name) return undefined;
  if (name === 'ansi-truecolor') return `rgb(${exact ?? ''})`;
  return name.startsWith('ansi-palette-') ? paletteColour(Number(name.split('-')[2])) : `var(--${name})`;
}

function markMatches(text: string, sought: string) {
  if (!sought) return text;
  const pattern = new RegExp(`(${sought.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')})`, 'i');
  return text.split(pattern).map((piece, index) => (index % 2 === 1 ? <mark key={index}>{piece}</mark> : piece));
}

/** One line of a terminal's output, with `sought` marked. */
export const ColouredText = ({text, sought = ''}: {text: string; sought?: string}) => (
  <>
    {Anser.ansiToJson(text.replace(toColumnOne, '').replace(notColour, ''), {
      use_classes: true,
      remove_empty: true,
    }).map((piece, index) => (
      <span
        key={index}
        class={piece.decorations.map((name) => `ansi-${name}`).join(' ')}
        style={{color: colourOf(piece.fg, piece.fg_truecolor), background: colourOf(piece.bg, piece.bg_truecolor)}}
      >
        {markMatches(piece.content, sought)}
      </span>
    ))}
  </>
);
