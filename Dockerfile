# One image for the scheduler, the workers and the job, so that all have the same versions.
FROM python:3.12-slim

COPY . /source
RUN pip install --no-cache-dir "/source[remote]" \
    && rm -r /source \
    && useradd --uid 10001 --create-home rsv

# The installed package is read-only, so compiled kernels are kept in the user's home. They suit the
# processor that builds the image: docs/scale.md says how to build for others.
ENV NUMBA_CACHE_DIR=/home/rsv/.cache/numba
USER 10001
WORKDIR /home/rsv
RUN rsv compile
CMD ["rsv", "--help"]
