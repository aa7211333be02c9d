import {signal} from '@preact/signals';

import {get, send} from './client';
import type {Role, Session} from './types';

/** Undefined until the server has said. */
export const session = signal<Session | undefined>(undefined);

const roles: Role[] = ['viewer', 'developer', 'admin'];

export function hasRole(needed: Role): boolean {
  const held = session.value?.role;
  return held ? roles.indexOf(held) >= roles.indexOf(needed) : false;
}

export async function loadSession(): Promise<void> {
  try {
    const found = await get<Session>('/session');
    session.value ??= found;
  } catch {
    setTimeout(() => void loadSession(), 1000);
  }
}

export function forgetSession(): void {
  if (session.value?.name !== null) session.value = {name: null, role: null};
}

export async function signIn(proof: {token: string} | {code: string}): Promise<void> {
  session.value = await send<Session>('POST', '/session', proof);
}

export async function signOut(): Promise<void> {
  session.value = await send<Session>('DELETE', '/session');
}
