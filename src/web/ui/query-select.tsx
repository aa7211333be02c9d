import type {SelectHTMLAttributes} from 'preact';

import {changedQuery, navigate} from '../shell/location';

interface Props extends SelectHTMLAttributes {
  /** The parameter of the address that it sets. */
  name: string;
  options: {value: string | number; text: string}[];
}

/** A new choice also takes a paged list back to its first page. */
export const QuerySelect = ({name, options, ...attributes}: Props) => (
  <select
    {...attributes}
    onChange={(event) => navigate(changedQuery({[name]: event.currentTarget.value, before: null}))}
  >
    {options.map(({value, text}) => (
      <option key={value} value={value}>
        {text}
      </option>
    ))}
  </select>
);
