// A call that only reads is filled in for the README's model. One that writes gets a name of its
// own, so that trying it harms nothing.
function fillIn(path) {
  const { parameters: shared = [], ...operations } = path;
  for (const operation of Object.values(operations)) {
    const name = ["write", "admin"].includes(operation["x-scope"]) ? "example" : "churn";
    const examples = { name, ref: "1", alias: "staging" };
    const named = shared.map((parameter) => ({ ...parameter, example: examples[parameter.name] }));
    operation.parameters = [...named, ...(operation.parameters ?? [])];
  }
  delete path.parameters;
}

const docs = document.getElementById("docs");
fetch(docs.dataset.url).then(async (response) => {
  const spec = await response.json();
  Object.values(spec.paths).forEach(fillIn);
  window.swagger = SwaggerUIBundle({ domNode: docs, spec, validatorUrl: null });
});
