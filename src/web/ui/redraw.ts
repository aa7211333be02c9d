import {useCallback, useState} from 'preact/hooks';

/** For a component whose state is in an object that changes in place. */
export function useRedraw(): () => void {
  const [, setCount] = useState(0);
  return useCallback(() => {
    setCount((count) => count + 1);
  }, []);
}
