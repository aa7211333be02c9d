import type {ComponentChildren} from 'preact';

import type {Resource} from '../api/resource';
import {SignIn} from '../shell/sign-in';
import {Empty} from './layout';

/** Shows a resource when it is there, and else why it is not. */
export function Loaded<T>({resource, children}: {resource: Resource<T>; children: (data: T) => ComponentChildren}) {
  const {data, error} = resource;
  if (error) return error.status === 401 ? <SignIn /> : <Empty title={error.message} />;
  return data === undefined ? <p class="loading">Loading…</p> : <>{children(data)}</>;
}
