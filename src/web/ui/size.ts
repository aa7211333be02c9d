import type {RefObject} from 'preact';
import {useLayoutEffect, useState} from 'preact/hooks';

/** An element's inner size, which is 0 by 0 at the first drawing. */
export function useSize(element: RefObject<HTMLElement>): {width: number; height: number} {
  const [width, setWidth] = useState(0);
  const [height, setHeight] = useState(0);
  useLayoutEffect(() => {
    const {current} = element;
    if (!current) return;
    const measure = () => {
      setWidth(current.clientWidth);
      setHeight(current.clientHeight);
    };
    measure();
    const observer = new ResizeObserver(measure);
    observer.observe(current);
    return () => {
      observer.disconnect();
    };
  }, []);
  return {width, height};
}
