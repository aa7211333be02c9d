export const Logo = () => (
  <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
    <rect x="1" y="1" width="10" height="10" rx="3" fill="#5b5bd6" />
    <rect x="13" y="1" width="10" height="10" rx="3" fill="#9b9ef0" />
    <rect x="1" y="13" width="10" height="10" rx="3" fill="#9b9ef0" />
    <circle cx="18" cy="18" r="5" fill="#30a46c" />
  </svg>
);
