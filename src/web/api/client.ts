import {signal} from '@preact/signals';

import {type Query, withQuery} from '../shell/location';

/** Whether the last request reached the server. */
export const isConnected = signal(true);

export class ApiError extends Error {
  /** `status` is 0 when the server was not reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const apiUrl = (path: string, query: Query = {}) => withQuery(`/api/v1${path}`, query);

async function exchange(method: string, url: string, body?: object): Promise<[Response, unknown]> {
  try {
    const response = await fetch(url, {
      method,
      headers: {
        // No other site can make a browser send this header, so the server asks it of every write by cookie.
        'X-Ciorch-Page': '1',
        // A browser sends a request again when a kept connection has died.
        ...(method !== 'GET' && {'Idempotency-Key': crypto.getRandomValues(new Uint32Array(4)).join('-')}),
        ...(body && {'Content-Type': 'application/json'}),
      },
      body: body ? JSON.stringify(body) : null,
      signal: method === 'GET' ? AbortSignal.timeout(30_000) : null,
    });
    // A proxy's page about a server that is down is no JSON, and so counts as no answer.
    const json: unknown = await response.json();
    isConnected.value = true;
    return [response, json];
  } catch {
    isConnected.value = false;
    throw new ApiError(0, 'the server cannot be reached');
  }
}

/** Throws ApiError. */
export async function send<T>(method: string, path: string, body?: object, query?: Query): Promise<T> {
  const [response, json] = await exchange(method, apiUrl(path, query), body);
  if (!response.ok) throw new ApiError(response.status, (json as {error?: string}).error ?? response.statusText);
  return json as T;
}

export const get = <T>(path: string, query?: Query) => send<T>('GET', path, undefined, query);
