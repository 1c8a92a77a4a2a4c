"""Train on a cluster that is started for the job. rsv-stream needs only a current Dask client.

    python pipelines/cluster.py CORPUS RUN --on local|slurm|kubernetes --workers 50

The corpus and the run must lie where every worker sees them: on a shared disk, or in an object store.
"""

import argparse

from distributed import Client, LocalCluster

import rsv_stream


def local(args):
    return LocalCluster(
        n_workers=0,
        threads_per_worker=args.threads,
        memory_limit=args.memory,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )


def slurm(args):
    """Needs dask-jobqueue, whose PBSCluster, LSFCluster and others work alike."""
    from dask_jobqueue import SLURMCluster

    return SLURMCluster(cores=args.threads, processes=1, memory=args.memory, walltime="04:00:00")


def kubernetes(args):
    """Needs dask-kubernetes and its operator, and the image of the Dockerfile in your registry."""
    from dask_kubernetes.operator import KubeCluster

    resources = {"limits": {"cpu": str(args.threads), "memory": args.memory.removesuffix("B")}}
    return KubeCluster(name="rsv-stream", image=args.image, n_workers=0, resources=resources)


CLUSTERS = {"local": local, "slurm": slurm, "kubernetes": kubernetes}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("run")
    parser.add_argument("--on", choices=CLUSTERS, default="local")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--threads", type=int, default=2, help="of each worker")
    parser.add_argument("--memory", default="2GB", help="of each worker")
    parser.add_argument("--image", default="rsv-stream", help="for Kubernetes")
    args = parser.parse_args()
    with CLUSTERS[args.on](args) as cluster, Client(cluster):
        cluster.scale(args.workers)  # the job starts with the first worker, and uses the others as they come
        model = rsv_stream.train(args.corpus, args.run)
    print(f"{len(model):,} words in {args.run}")


if __name__ == "__main__":
    main()
