// A user's whole job, through openapi-typescript's types. It must compile under --strict, and pass.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import createClient from "openapi-fetch";
import type { paths } from "./spanfit.js";

const [baseUrl, key, table] = process.argv.slice(2);
const spanfit = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const path = { name: "typescript" };
const leaver = { tenure: 1, contract: "monthly", charge: 110, support_calls: 6 };
const stayer = { tenure: 70, contract: "two-year", charge: 25, support_calls: 0 };

const uploaded = await spanfit.PUT("/v1/datasets/{name}", {
  params: { path },
  body: readFileSync(table, "utf8"),
  bodySerializer: (csv) => csv,
});
assert.equal(uploaded.data?.rows, 1000);

const appended = await spanfit.POST("/v1/datasets/{name}/rows", {
  params: { path, header: { "Idempotency-Key": "once" } },
  body: { rows: [{ customer: "new", ...leaver, Churn: "Yes" }] },
});
assert.equal(appended.data?.changes.added, 1);

const job = await spanfit.POST("/v1/models/{name}/train", {
  params: { path, query: { wait: 55, require: "promoted" } },
  body: { dataset: path.name, target: "Churn" },
});
const accuracy: number = job.data?.result?.metrics?.accuracy ?? 0;
assert(accuracy > 0.6, JSON.stringify(job.error));

const version = await spanfit.GET("/v1/models/{name}/versions/{ref}", {
  params: { path: { ...path, ref: "champion" } },
});
assert.equal(version.data?.metrics.accuracy, accuracy);
assert.deepEqual(version.data?.metrics.per_class?.map((each) => each.class), ["No", "Yes"]);

const answer = await spanfit.POST("/v1/models/{name}/predict", {
  params: { path },
  body: { rows: [leaver, stayer] },
});
assert.deepEqual(answer.data?.predictions, ["Yes", "No"]);
const risk: number = answer.data?.probabilities?.[0][1] ?? 0;
assert(risk > 0.5);

const absent = await spanfit.GET("/v1/models/{name}", { params: { path: { name: "absent" } } });
assert.equal(absent.error?.code, "model_not_found");
