FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY service service
COPY migrations migrations
# Wheels only: this image has no compiler.
RUN python -m venv /opt/spanfit \
    && /opt/spanfit/bin/pip install --no-cache-dir --only-binary :all: --constraint constraints.txt .

FROM python:3.13-slim
COPY --from=build /opt/spanfit /opt/spanfit
RUN useradd --uid 10001 --no-create-home spanfit && install -d -o spanfit /data
USER 10001
# On this address the service refuses to start without SPANFIT_API_KEY or a stored key.
ENV PATH=/opt/spanfit/bin:$PATH \
    SPANFIT_HOST=0.0.0.0 \
    SPANFIT_PORT=8000 \
    SPANFIT_DATABASE=sqlite:////data/spanfit.db \
    TMPDIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=20s \
    CMD ["python", "-c", "import os, urllib.request as r; r.urlopen(f\"http://127.0.0.1:{os.environ['SPANFIT_PORT']}/healthz\")"]
ENTRYPOINT ["spanfit"]
CMD ["serve"]
