# From the root of the clone: docker build --file deploy/Dockerfile --tag hubbub .
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/hubbub && /opt/hubbub/bin/pip install --no-cache-dir "/source[server]"

FROM python:3.11-slim
COPY --from=build /opt/hubbub /opt/hubbub
RUN useradd --uid 10001 --user-group hubbub && install -d -o hubbub -g hubbub /data /store
USER 10001:10001
# The default store, hubbub.db, lands here.
WORKDIR /data
VOLUME /data
# Beyond loopback, the dashboard won't start without HUBBUB_TOKEN.
ENV PATH=/opt/hubbub/bin:$PATH HUBBUB_HOST=0.0.0.0 HUBBUB_DASHBOARD_HOST=0.0.0.0
EXPOSE 8470 8471
ENTRYPOINT ["hubbub"]
CMD ["serve"]
