import {useReducer} from 'preact/hooks';

/** For a component whose state is in an object that changes in place. */
export function useRedraw(): () => void {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  return redraw as () => void;
}
