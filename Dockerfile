FROM python:3.13-slim AS build

WORKDIR /src
COPY pyproject.toml hatch_build.py requirements-dev.txt README.md ./
COPY chalicelib chalicelib
RUN python -m venv /opt/factkeep/venv \
    && /opt/factkeep/venv/bin/pip install --no-cache-dir --constraint requirements-dev.txt .
# The running container needs no network for the model.
RUN model="$(FACTKEEP_CACHE=/src/cache /opt/factkeep/venv/bin/factkeep model)" \
    && mv "$model" /opt/factkeep/model \
    && chmod -R a+rX /opt/factkeep/model

FROM python:3.13-slim

RUN useradd --uid 10001 --user-group --no-create-home --shell /usr/sbin/nologin factkeep \
    && install --directory --owner factkeep --group factkeep --mode 700 /data
COPY --from=build /opt/factkeep /opt/factkeep
ENV PATH="/opt/factkeep/venv/bin:$PATH" \
    FACTKEEP_DATA=/data \
    FACTKEEP_MODEL=/opt/factkeep/model
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8765
# http.client, unlike urllib, ignores the proxy that Docker may set.
HEALTHCHECK --interval=30s --timeout=5s --start-period=30s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["factkeep"]
CMD ["serve", "--host", "0.0.0.0"]
