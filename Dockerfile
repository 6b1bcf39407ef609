# Untested: this file has not yet been built with a Docker engine. See docs/operations.md.
FROM python:3.13-slim-trixie

# pg_dump and psql, for `backup`, `restore` and `dbshell`. They must be as new as the server in compose.yaml.
RUN apt-get update && apt-get install -y --no-install-recommends postgresql-client && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements/dev.txt "/source[alipay,wechatpay]" \
    && useradd --create-home zhangfang

USER zhangfang
WORKDIR /home/zhangfang
# A volume that is mounted here takes this owner.
RUN mkdir -p .local/share/zhangfang
EXPOSE 8000
ENTRYPOINT ["zhangfang"]
CMD ["web", "--host", "0.0.0.0"]
