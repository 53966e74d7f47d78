import { z } from 'zod';
import { VERSION } from '../version.js';
import { PATH_PARAMETER, type Route, route } from './route.js';
import { SHAPES } from './shapes.js';

type JsonSchema = z.core.JSONSchema.BaseSchema;

function describe(routes: readonly Route[]): object {
  const schemas: Record<string, unknown> = {};

  /** Named shapes move to the description's components. Answers stay open to new fields. */
  function convert(shape: z.ZodType, isAnswer: boolean): JsonSchema {
    const written = z.toJSONSchema(z.object({ shape }), {
      io: 'input',
      unrepresentable: 'any',
      override({ jsonSchema }) {
        if (isAnswer && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      },
    });
    const { properties, $defs } = JSON.parse(JSON.stringify(written).replaceAll('#/$defs/', '#/components/schemas/'));
    Object.assign(schemas, $defs);
    return properties.shape;
  }

  const json = (shape: z.ZodType, isAnswer = true) => ({ 'application/json': { schema: convert(shape, isAnswer) } });

  function parametersOf({ path, query }: Route): object[] {
    const { properties = {}, required = [] } = query ? convert(query, false) : {};
    return [
      ...[...path.matchAll(PATH_PARAMETER)].map(([, name]) => ({
        name,
        in: 'path',
        required: true,
        schema: { type: 'string' },
      })),
      ...Object.entries(properties).map(([name, property]) => {
        const { description, ...schema } = property as JsonSchema;
        return { name, in: 'query', required: required.includes(name), description, schema };
      }),
    ];
  }

  function operationOf(each: Route): object {
    const { summary, role, body, answer = ['application/json'] } = each;
    const content = answer instanceof z.ZodType ? json(answer) : Object.fromEntries(answer.map((type) => [type, {}]));
    return {
      summary,
      ...(role === 'anyone' ? { security: [] } : { description: `Needs the role \`${role}\`.` }),
      parameters: parametersOf(each),
      requestBody: body && { required: true, content: json(body, false) },
      responses: {
        200: { description: 'The answer.', content },
        default: { description: 'Why there is none.', content: json(SHAPES.error) },
      },
    };
  }

  const paths: Record<string, object> = {};
  for (const each of routes) {
    const path = each.path.replace(PATH_PARAMETER, '{$1}');
    paths[path] = { ...paths[path], [each.method.toLowerCase()]: operationOf(each) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'agentcol', version: VERSION },
    security: [{ bearer: [] }, { apiKey: [] }, {}],
    paths,
    components: {
      schemas,
      securitySchemes: {
        bearer: { type: 'http', scheme: 'bearer' },
        apiKey: { type: 'apiKey', in: 'header', name: 'x-api-key' },
      },
    },
  };
}

export function openApiRoute(routes: readonly Route[]): Route {
  let description: object | undefined;
  return route({
    method: 'GET',
    path: '/api/openapi.json',
    role: 'anyone',
    summary: 'The OpenAPI description.',
    handle() {
      description ??= describe(routes);
      return description;
    },
  });
}
