# A cluster on one machine: a Dask scheduler, workers, an S3 server and a job. See docs/scale.md.
#
#   export AWS_ACCESS_KEY_ID=rsv AWS_SECRET_ACCESS_KEY=$(openssl rand -hex 16) CORPUS=/path/to/texts
#   docker compose up --build --detach --scale worker=4
#   docker compose run --rm job
name: rsv-stream

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key for the S3 server}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret for the S3 server}

x-unprivileged: &unprivileged
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true

x-rsv: &rsv
  <<: *unprivileged
  image: rsv-stream  # one for all, or `up --build` would leave that of the job as it was
  pull_policy: never
  user: "10001"

x-reader: &reader
  <<: *rsv
  environment:
    <<: *keys
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_EC2_METADATA_DISABLED: "true"
  volumes: ["${CORPUS:?name the folder that holds the text}:/corpus:ro"]
  depends_on:
    s3: {condition: service_healthy}
    scheduler: {condition: service_healthy}

services:
  s3:
    <<: *unprivileged
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    entrypoint: [weed]
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false
      -master.volumeSizeLimitMB=1024 -volume.max=0 -s3 -s3.ip.bind=s3 -s3.port=8333 -s3.port.iceberg=0
    environment: *keys
    volumes: ["objects:/data"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://s3:8333/healthz"]
      interval: 2s
      retries: 30

  scheduler:
    <<: *rsv
    build: .
    command: dask scheduler --host scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:0
    # A Dask port runs whatever code it is sent: never publish it beyond loopback.
    ports: ["127.0.0.1:8786:8786"]
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('scheduler', 8786))"]
      interval: 2s
      retries: 30

  worker:
    <<: *reader
    command: >-
      dask worker tcp://scheduler:8786 --nthreads 2 --memory-limit 2GB
      --no-dashboard --dashboard-address 127.0.0.1:0
    restart: on-failure
    deploy: {replicas: 2}

  job:
    <<: *reader
    profiles: [job]
    command: rsv train /corpus -o s3://runs/corpus.zarr --scheduler tcp://scheduler:8786

volumes:
  objects:
