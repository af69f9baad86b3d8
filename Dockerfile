FROM python:3.14-slim

WORKDIR /opt/hubbub
COPY pyproject.toml constraints.txt README.md ./
COPY hubbub hubbub
RUN pip install --no-cache-dir --constraint constraints.txt . \
    && useradd --system --create-home --home-dir /var/lib/hubbub hubbub

USER hubbub
WORKDIR /var/lib/hubbub
ENV HUBBUB_HOME=/var/lib/hubbub PYTHONUNBUFFERED=1
ENTRYPOINT ["hubbub"]
CMD ["--help"]
