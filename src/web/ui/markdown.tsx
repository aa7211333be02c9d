import DOMPurify from 'dompurify';
import {Marked} from 'marked';
import {useEffect, useRef} from 'preact/hooks';

/** What GitHub's toolkit builds summaries of. With any attribute but these, a tag stays text like all other markup. */
const structure = 'h[1-6]|p|br|hr|pre|code|blockquote|[uo]l|li|table|t[rhd]|thead|tbody|details|summary';
const structuralTag = new RegExp(`(</?(?:${structure})(?: (?:lang|colspan|rowspan)="\\w+"| open)* ?/?>)`, 'i');

const escape = (text: string) => text.replace(/[<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

const markdown = new Marked({
  renderer: {
    html: ({text}) =>
      text
        .split(structuralTag)
        .map((piece, index) => (index % 2 === 1 ? piece : escape(piece)))
        .join(''),
    // Nothing is loaded from elsewhere.
    image: ({href, text}) => `<a href="${escape(href)}">${escape(text || href)}</a>`,
    checkbox: ({checked}) => (checked ? '☑ ' : '☐ '),
  },
});

function toFragment(text: string): DocumentFragment {
  const clean = DOMPurify.sanitize(markdown.parse(text, {async: false}), {
    ALLOWED_TAGS: [
      ...'h1 h2 h3 h4 h5 h6 p br hr pre code blockquote ul ol li a em strong del'.split(' '),
      ...'table thead tbody tr th td details summary'.split(' '),
    ],
    ALLOWED_ATTR: ['href', 'align', 'colspan', 'rowspan', 'open', 'start'],
    RETURN_DOM_FRAGMENT: true,
  });
  const fragment = clean ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll('a')) Object.assign(link, {target: '_blank', rel: 'noreferrer'});
  return fragment;
}

export function Markdown({text}: {text: string}) {
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => {
    element.current?.replaceChildren(toFragment(text));
  }, [text]);
  return <div class="markdown" ref={element} />;
}
