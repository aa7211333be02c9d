import {changedQuery, parameter, type Query} from '../shell/location';

export const PageLink = ({text, query}: {text: string; query: Query}) => (
  <a class="button" href={changedQuery(query)}>
    {text}
  </a>
);

/** For a list that comes newest first, with `before` in the address. */
export const Paging = ({next}: {next: number | null}) => (
  <nav class="paging" aria-label="Pages">
    {parameter('before') && <PageLink text="Newest" query={{before: null}} />}
    {next !== null && <PageLink text="Older" query={{before: next}} />}
  </nav>
);
