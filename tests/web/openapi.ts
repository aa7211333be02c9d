// Compares the server's JSON answers with docs/openapi.json.

import {readFileSync} from 'node:fs';

import {Ajv2020} from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

interface Schema {
  properties?: Record<string, Schema>;
  items?: Schema;
  prefixItems?: Schema[];
  allOf?: Schema[];
  oneOf?: Schema[];
  unevaluatedProperties?: false;
}

interface Answer {
  content?: Record<string, {schema?: Schema}>;
}

interface Description {
  paths: Record<string, Record<string, {responses: Record<string, Answer>}>>;
  components: {schemas: Record<string, Schema>; responses: {Refusal: Answer}};
}

const text = readFileSync(new URL('../../docs/openapi.json', import.meta.url), 'utf8');
// Ajv gets the named schemas one by one, so references to them are bare names.
const {paths, components} = JSON.parse(text.replaceAll('#/components/schemas/', '')) as Description;

/** The description allows further members, since later versions may add some. This version must send none. */
function forbidOtherMembers(schema: Schema): void {
  schema.unevaluatedProperties = false;
  forbidOtherMembersBelow(schema);
}

/** Leaves `schema` itself open, so that `allOf` can add members to it. */
function forbidOtherMembersBelow({properties = {}, items, prefixItems = [], allOf = [], oneOf = []}: Schema): void {
  [...Object.values(properties), ...(items ? [items] : []), ...prefixItems].forEach(forbidOtherMembers);
  [...allOf, ...oneOf].forEach(forbidOtherMembersBelow);
}

const ajv = new Ajv2020({allErrors: true, strictTypes: false, strictTuples: false});
addFormats(ajv);
for (const [name, schema] of Object.entries(components.schemas)) {
  forbidOtherMembersBelow(schema);
  ajv.addSchema(schema, name);
}

function findSchema(method: string, path: string, status: number): Schema | undefined {
  const words = path.split('/');
  const fitsPath = (template: string) => {
    const parts = template.split('/');
    return parts.length === words.length && parts.every((part, i) => part.startsWith('{') || part === words[i]);
  };
  const operation = Object.entries(paths).find(([template]) => fitsPath(template))?.[1][method.toLowerCase()];
  const answer = status >= 400 ? components.responses.Refusal : operation?.responses[status];
  return answer?.content?.['application/json']?.schema;
}

/** A line for each way in which the answer differs from its description. */
export function findMismatches(method: string, url: string, status: number, body: unknown): string[] {
  // A proxy may serve the API under a prefix.
  const path = new URL(url).pathname.replace(/^.*?(?=\/api\/v1\/)/, '');
  const heading = `${method} ${path} (${status})`;
  const schema = findSchema(method, path, status);
  if (!schema) return [`${heading}: no JSON answer is described`];
  forbidOtherMembers(schema);
  const validate = ajv.compile(schema);
  if (validate(body)) return [];
  return (validate.errors ?? []).map(
    ({instancePath, message, params}) => `${heading}: body${instancePath} ${message} ${JSON.stringify(params)}`,
  );
}
