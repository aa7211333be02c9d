// For all of the project's TypeScript and JavaScript but the toolkit's test action. Its paths are from the project's root.

import js from '@eslint/js';
import typescript from 'typescript-eslint';

export default typescript.config(
  {ignores: ['src/web/api/generated']},
  js.configs.recommended,
  typescript.configs.strict,
  typescript.configs.stylistic,
  {
    languageOptions: {globals: {TextEncoder: 'readonly'}},
    rules: {eqeqeq: 'error'},
  },
);
