FROM python:3.13-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/toolmend \
 && /opt/toolmend/bin/pip install --no-cache-dir -c constraints.txt '.[postgres,otel]'

FROM python:3.13-slim
RUN useradd --uid 10001 --no-create-home toolmend && install -d -o toolmend /data
COPY --from=build /opt/toolmend /opt/toolmend
ENV PATH=/opt/toolmend/bin:$PATH TOOLMEND_HOST=0.0.0.0
USER 10001
# The default database, toolmend.db, lands here.
WORKDIR /data
VOLUME /data
EXPOSE 8787
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ.get('TOOLMEND_PORT') or 8787)); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["toolmend"]
CMD ["serve"]
