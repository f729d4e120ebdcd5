FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/formside \
    && /opt/formside/bin/pip install --no-cache-dir --constraint requirements.txt .

FROM python:3.11-slim-bookworm
# Tesseract reads scans, and curl is for the health check.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl tesseract-ocr \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --create-home formside \
    && install --directory --owner formside --group formside --mode 700 /data
COPY --from=build /opt/formside /opt/formside

ENV PATH=/opt/formside/bin:$PATH
ENV FORMSIDE_DATA=/data
ENV FORMSIDE_MODELS=/data/models
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# The first start after an upgrade migrates the database before it answers.
HEALTHCHECK --start-period=5m CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8000/healthz"]
ENTRYPOINT ["formside"]
CMD ["serve", "--host", "0.0.0.0"]
