import {effect, signal} from '@preact/signals';

const system = matchMedia('(prefers-color-scheme: dark)');
const storageKey = 'ciorch-theme';

const wantsDark = () => (localStorage.getItem(storageKey) ?? (system.matches ? 'dark' : 'light')) === 'dark';

export const isDark = signal(wantsDark());

export function applyTheme(): void {
  system.addEventListener('change', () => (isDark.value = wantsDark()));
  effect(() => {
    document.documentElement.style.colorScheme = isDark.value ? 'dark' : 'light';
  });
}

/** Choosing the system's theme goes back to following the system. */
export function toggleTheme(): void {
  isDark.value = !isDark.value;
  if (isDark.value === system.matches) localStorage.removeItem(storageKey);
  else localStorage.setItem(storageKey, isDark.value ? 'dark' : 'light');
}
