// Drives a server through types that openapi-typescript has made of its document, with no cast.
import createClient from "openapi-fetch";
import type { components, paths } from "./paddock.js";

type Schemas = components["schemas"];

function must<T>(reply: { data?: T; error?: Schemas["Problem"] }): T {
  if (reply.data === undefined) throw new Error(JSON.stringify(reply.error));
  return reply.data;
}

export async function tour(baseUrl: string, token: string) {
  const api = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${token}` } });
  const one = "/api/v1/machine-configs/{fleetNamespace}/{name}";

  // No field that has a default needs to be given.
  const { name, fleetNamespace } = must(
    await api.POST("/api/v1/machine-configs", {
      params: { query: { wait: "30s" } },
      body: {
        generateName: "web",
        labels: { env: "test", team: "shop" },
        amazonec2Config: {
          ami: "ami-1",
          region: "eu-west-1",
          zone: "b",
          vpcId: "vpc-1",
          subnetId: "subnet-1",
          securityGroups: ["nodes"],
          rootSize: "40",
          accessKey: "id",
          secretKey: "planted",
        },
      },
    }),
  );
  const params = { path: { fleetNamespace, name } };

  const read = must(await api.GET(one, { params }));
  const unchanged = must(await api.PUT(one, { params, body: read })).plan?.action;
  must(await api.PUT(one, { params, body: { ...read, amazonec2Config: { ...read.amazonec2Config, ami: "ami-2" } } }));

  const patch: Schemas["MachineConfigPatch"] = { labels: { env: null }, amazonec2Config: { monitoring: true, rootSize: null } };
  const { amazonec2Config: block, labels } = must(await api.PATCH(one, { params, body: patch }));
  const ami: string | undefined = block?.ami;
  const groups: string[] | undefined = block?.securityGroups;
  const monitoring: boolean | undefined = block?.monitoring;

  const change = must(
    await api.POST("/api/v1/changes", {
      body: { title: "New image", select: { labelSelector: "team=shop" }, patch: { amazonec2Config: { ami: "ami-3" } } },
    }),
  );

  const preset = { params: { path: { name: "small" } } };
  const stored = must(
    await api.PUT("/api/v1/presets/{name}", { ...preset, body: { config: { linodeConfig: { region: "eu-west" } } } }),
  );
  must(await api.PUT("/api/v1/presets/{name}", { ...preset, body: stored }));

  return { unchanged, ami, groups, monitoring, rootSize: block?.rootSize ?? "unset", labels, change: change.state };
}

// Each of these mistakes must keep a program from compiling.
// @ts-expect-error: EC2 needs more than an image.
export const incomplete: Schemas["Amazonec2Config"] = { ami: "ami-1" };
// @ts-expect-error: there is no such field.
export const misspelt: Schemas["MachineConfigPatch"] = { amazonec2Config: { amii: "ami-1" } };
// @ts-expect-error: it is a boolean.
export const mistyped: Schemas["MachineConfigPatch"] = { amazonec2Config: { monitoring: "yes" } };
// @ts-expect-error: a field with a default keeps its type.
export const defaulted: Schemas["DigitaloceanConfig"] = { region: 3 };
