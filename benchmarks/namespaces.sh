#!/bin/bash
# Trains on two workers that share no disk: each has a network namespace and a /tmp of its own,
# and the corpus and the run are only on S3. The vectors must equal those of one local thread.
#
#   benchmarks/namespaces.sh CORPUS_FILE        with rsv, dask, python and weed on PATH
#
# All of it happens within outer network, mount and process namespaces, so the machine's network
# is never touched, and nothing outlives the script.
set -euo pipefail

if [ $$ != 1 ]; then
    exec unshare --map-root-user --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

exec 3<"${1:?name a corpus file}"
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /run  # where `ip netns` keeps its names
cd /tmp
cat <&3 >corpus
exec 3<&-
mkdir objects

hub=10.213.0.1
export AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy AWS_EC2_METADATA_DISABLED=true
export AWS_ENDPOINT_URL=http://$hub:8333 no_proxy='*'
unset AWS_SESSION_TOKEN AWS_PROFILE AWS_ENDPOINT_URL_S3
scheduler=tcp://$hub:8786

ip link set lo up
ip link add hub type bridge
ip address add $hub/24 dev hub
ip link set hub up

weed server -dir=objects -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false \
    -master.volumeSizeLimitMB=256 -volume.max=20 -s3 -s3.ip.bind=$hub -s3.port.iceberg=0 &>s3.log &
dask scheduler --host $hub --no-dashboard --dashboard-address 127.0.0.1:0 &>scheduler.log &

for number in 2 3; do
    host=worker$number
    ip netns add $host
    ip link add to$number type veth peer name eth0 netns $host
    ip link set to$number master hub up
    ip -n $host address add 10.213.0.$number/24 dev eth0
    ip -n $host link set eth0 up
    ip -n $host link set lo up
    ip netns exec $host unshare --mount sh -c "mount -t tmpfs tmpfs /tmp && cd /tmp &&
        exec dask worker $scheduler --nthreads 1 --memory-limit 2GB --no-dashboard" &>$host.log &
done

python - <<PYTHON
from distributed import Client
from rsv_stream import remote

Client("$scheduler", timeout=120).wait_for_workers(2, timeout=120)
remote.retry(lambda: remote.filesystem("s3://data")[0].put_file("corpus", "data/corpus"))
PYTHON

echo "A run on this host's disk is refused:"
if rsv train s3://data/corpus -o /tmp/unseen --scheduler $scheduler; then exit 1; fi

echo "A run on S3:"
rsv train s3://data/corpus -o s3://data/run --scheduler $scheduler --shard-size 500kB --quiet

python - <<PYTHON
import os
import rsv_stream
from distributed import Client

def describe(dask_worker):
    return dask_worker.state.executed_count, os.path.exists("/tmp/corpus")

for worker, (tasks, sees) in Client("$scheduler").run(describe).items():
    print(f"{worker} ran {tasks} tasks, and {'sees' if sees else 'does not see'} this host's files")
    assert tasks and not sees
local = rsv_stream.train("corpus", "local", scheduler="threads", workers=1, quiet=True)
assert rsv_stream.load("s3://data/run").vectors.tobytes() == local.vectors.tobytes()
print(f"{len(local):,} vectors equal those of one local thread, bit for bit")
PYTHON
