import {changedQuery, parameter} from '../shell/location';

/** For a list that comes newest first, with `before` in the address. */
export const Paging = ({next}: {next: number | null}) => (
  <nav class="paging" aria-label="Pages">
    {parameter('before') && (
      <a class="button" href={changedQuery({before: null})}>
        Newest
      </a>
    )}
    {next !== null && (
      <a class="button" href={changedQuery({before: next})}>
        Older
      </a>
    )}
  </nav>
);
