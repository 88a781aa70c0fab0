const docs = document.getElementById("docs");
SwaggerUIBundle({ domNode: docs, url: docs.dataset.url, validatorUrl: null });
