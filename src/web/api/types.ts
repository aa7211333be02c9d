// A type for each schema of docs/openapi.json, under the schema's name. scripts/test-web generates them.
// Import them with `import type`, which esbuild erases, so that the build does not need the generated file.

export type * from './generated/openapi';
